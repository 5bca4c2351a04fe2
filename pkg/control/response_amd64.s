//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// AX points to the constants, and R8 to the system. Y14 marks the lanes that
// failed, and Y15 those that ever did.

// HALFANGLE sets Y4 and Y5 to the sine and cosine of half the angle of the
// frequency Y1, and marks the lanes where that is not within ±π/2.
#define HALFANGLE \
	VBROADCASTSD constants_halfStep(AX), Y8         \
	VMULPD       Y8, Y1, Y1                         \
	VMULPD       Y1, Y1, Y2                         \
	VBROADCASTSD constants_widest(AX), Y8           \
	VCMPPD       $0x15, Y8, Y2, Y8                  \
	VORPD        Y8, Y14, Y14                       \
	VBROADCASTSD constants_taylor(AX), Y4           \
	VBROADCASTSD constants_taylor+8(AX), Y5         \
	MOVQ         $-176, CX                          \
taylor:                                             \
	VBROADCASTSD constants_taylor+192(AX)(CX*1), Y8 \
	VBROADCASTSD constants_taylor+200(AX)(CX*1), Y9 \
	VFMADD213PD  Y8, Y2, Y4                         \
	VFMADD213PD  Y9, Y2, Y5                         \
	ADDQ         $16, CX                            \
	JNZ          taylor                             \
	VMULPD       Y1, Y4, Y4

// In a response, Y0 + iY1 is the point and Y2 + iY3 its square.

#define POINTSQUARED \
	VMULPD       Y0, Y0, Y2 \
	VFNMADD231PD Y1, Y1, Y2 \
	VADDPD       Y0, Y0, Y3 \
	VMULPD       Y1, Y3, Y3

// HORNER sets re + i·im to the polynomial of the terms at offset side.
#define HORNER(side, re, im, loop, test) \
	MOVQ         side+terms_pairs(R8), BX   \
	MOVQ         side+terms_pairs+8(R8), CX \
	VBROADCASTSD (BX), im                   \
	VBROADCASTSD 8(BX), re                  \
	VFMADD231PD  im, Y0, re                 \
	VMULPD       im, Y1, im                 \
	JMP          test                       \
loop:                                       \
	ADDQ         $16, BX                    \
	VBROADCASTSD (BX), Y8                   \
	VBROADCASTSD 8(BX), Y9                  \
	VFMADD231PD  Y8, Y0, Y9                 \
	VMULPD       Y8, Y1, Y8                 \
	VFNMADD231PD im, Y3, Y9                 \
	VFMADD231PD  re, Y3, Y8                 \
	VFMADD213PD  Y9, Y2, re                 \
	VFMADD213PD  Y8, Y2, im                 \
test:                                       \
	SUBQ         $2, CX                     \
	JGT          loop

// SECTION multiplies re + i·im by the section at BX.
#define SECTION(re, im) \
	VBROADCASTSD (BX), Y8    \
	VBROADCASTSD 8(BX), Y9   \
	VBROADCASTSD 16(BX), Y10 \
	VFMADD231PD  Y8, Y2, Y10 \
	VFMADD231PD  Y9, Y0, Y10 \
	VMULPD       Y8, Y3, Y11 \
	VFMADD231PD  Y9, Y1, Y11 \
	VMULPD       im, Y11, Y8 \
	VMULPD       re, Y11, Y9 \
	VFMSUB213PD  Y8, Y10, re \
	VFMADD213PD  Y9, Y10, im \
	ADDQ         $24, BX

// SQUARE sets Y10 to re² + im², and marks the lanes where that is out of range.
#define SQUARE(re, im) \
	VMULPD       re, re, Y10         \
	VFMADD231PD  im, im, Y10         \
	VBROADCASTSD constants_least(AX), Y8 \
	VBROADCASTSD constants_most(AX), Y9 \
	VCMPPD       $0x1a, Y8, Y10, Y8  \
	VCMPPD       $0x15, Y9, Y10, Y9  \
	VORPD        Y8, Y14, Y14        \
	VORPD        Y9, Y14, Y14

// func respondAVX2(values []complex128, frequencies []float64, p *product, c *constants, discrete bool) bool
TEXT ·respondAVX2(SB), NOSPLIT, $0-73
	MOVQ   values_base+0(FP), DI
	MOVQ   frequencies_base+24(FP), SI
	MOVQ   frequencies_len+32(FP), DX
	MOVQ   p+48(FP), R8
	MOVQ   c+56(FP), AX
	VXORPD Y15, Y15, Y15

point:
	VXORPD  Y14, Y14, Y14
	VXORPD  Y12, Y12, Y12
	VMOVUPD (SI), Y1
	CMPB    discrete+64(FP), $0
	JEQ     evaluate

	// x = z − 1 = −2·sin² + 2i·sin·cos of half the angle. Y12 is its real part.
	HALFANGLE
	VADDPD       Y4, Y4, Y1
	VMULPD       Y5, Y1, Y1
	VBROADCASTSD constants_minusTwo(AX), Y12
	VMULPD       Y4, Y12, Y12
	VMULPD       Y4, Y12, Y12

evaluate:
	// The numerator is Y4 + iY5, and the denominator Y6 + iY7.
	VBROADCASTSD product_shift(R8), Y0
	VADDPD       Y12, Y0, Y0
	POINTSQUARED
	HORNER(product_top, Y4, Y5, topPair, moreTopPairs)
	HORNER(product_bottom, Y6, Y7, bottomPair, moreBottomPairs)
	VMOVAPD      Y12, Y0
	POINTSQUARED
	MOVQ         product_top+terms_sections(R8), BX
	MOVQ         product_top+terms_sections+8(R8), CX
	JMP          moreTops

top:
	SECTION(Y4, Y5)

moreTops:
	DECQ CX
	JGE  top
	MOVQ product_bottom+terms_sections(R8), BX
	MOVQ product_bottom+terms_sections+8(R8), CX
	JMP  moreBottoms

bottom:
	SECTION(Y6, Y7)

moreBottoms:
	DECQ CX
	JGE  bottom

	SQUARE(Y4, Y5)
	SQUARE(Y6, Y7)
	VBROADCASTSD constants_one(AX), Y8
	VDIVPD       Y10, Y8, Y10
	VMULPD       Y4, Y6, Y0
	VFMADD231PD  Y5, Y7, Y0
	VMULPD       Y5, Y6, Y1
	VFNMADD231PD Y4, Y7, Y1
	VBROADCASTSD product_gain(R8), Y8
	VMULPD       Y10, Y0, Y0
	VMULPD       Y10, Y1, Y1
	VMULPD       Y8, Y0, Y0
	VMULPD       Y8, Y1, Y1
	VORPD        Y14, Y0, Y0
	VORPD        Y14, Y15, Y15
	VUNPCKLPD    Y1, Y0, Y2
	VUNPCKHPD    Y1, Y0, Y3
	VPERM2F128   $0x20, Y3, Y2, Y0
	VPERM2F128   $0x31, Y3, Y2, Y1
	VMOVUPD      Y0, (DI)
	VMOVUPD      Y1, 32(DI)
	ADDQ         $32, SI
	ADDQ         $64, DI
	SUBQ         $4, DX
	JNZ          point

	VPTEST Y15, Y15
	SETEQ  ret+72(FP)
	VZEROUPPER
	RET

// ARCS multiplies Y4 + iY5 by the arcs at offset side, at the frequency Y1 with the
// square Y2. It adds to Y6 for each crossing of the real axis. Y0 is zero.
#define ARCS(side, loop, test) \
	MOVQ         side(R8), BX      \
	MOVQ         side+8(R8), CX    \
	JMP          test              \
loop:                              \
	VBROADCASTSD (BX), Y8          \
	VBROADCASTSD 8(BX), Y9         \
	VBROADCASTSD 16(BX), Y10       \
	VBROADCASTSD arc_half(BX), Y11 \
	VFNMADD231PD Y8, Y2, Y10       \
	VMULPD       Y9, Y1, Y9        \
	VMULPD       Y5, Y9, Y8        \
	VMULPD       Y4, Y9, Y9        \
	VFMSUB213PD  Y8, Y10, Y4       \
	VFMADD231PD  Y5, Y10, Y9       \
	VXORPD       Y9, Y5, Y8        \
	VMOVAPD      Y9, Y5            \
	VBLENDVPD    Y8, Y11, Y0, Y8   \
	VADDPD       Y8, Y6, Y6        \
	ADDQ         $arc__size, BX    \
test:                              \
	DECQ         CX                \
	JGE          loop

#define ARCTAN(k) \
	VBROADCASTSD constants_arctan+8*k(AX), Y8 \
	VFMADD213PD  Y8, Y3, Y2

// func bodeAVX2(magnitude, phase, frequencies []float64, p *phaser, c *constants, discrete bool) bool
TEXT ·bodeAVX2(SB), NOSPLIT, $0-97
	MOVQ         magnitude_base+0(FP), DI
	MOVQ         phase_base+24(FP), R9
	MOVQ         frequencies_base+48(FP), SI
	MOVQ         frequencies_len+56(FP), DX
	MOVQ         p+72(FP), R8
	MOVQ         c+80(FP), AX
	VXORPD       Y15, Y15, Y15
	VXORPD       Y0, Y0, Y0
	VBROADCASTSD constants_sign(AX), Y13
	XORQ         R10, R10

	// A first pass leaves the frequencies on the axis, or NaN, in the phases. That
	// shortens the chains of dependent steps, so that more rounds overlap.
warp:
	VMOVUPD (SI)(R10*8), Y1
	VCMPPD  $0x19, Y0, Y1, Y14
	VANDNPD Y1, Y13, Y1
	CMPB    discrete+88(FP), $0
	JEQ     warped
	HALFANGLE
	VDIVPD  Y5, Y4, Y1

warped:
	VORPD   Y14, Y1, Y1
	VMOVUPD Y1, (R9)(R10*8)
	ADDQ    $4, R10
	CMPQ    R10, DX
	JLT     warp

point:
	VMOVUPD      (R9), Y1
	VSUBPD       Y1, Y1, Y14
	VCMPPD       $0x03, Y14, Y14, Y14
	VMULPD       Y1, Y1, Y2
	VBROADCASTSD constants_one(AX), Y4
	VXORPD       Y5, Y5, Y5
	VBROADCASTSD phaser_start(R8), Y6
	ARCS(phaser_tops, top, moreTops)
	SQUARE(Y4, Y5)
	VMOVAPD      Y10, Y7
	ARCS(phaser_bottoms, bottom, moreBottoms)
	SQUARE(Y4, Y5)

	// The magnitude is gain·|top|²/|top·bottom|.
	VSQRTPD      Y10, Y10
	VDIVPD       Y10, Y7, Y7
	VBROADCASTSD phaser_gain(R8), Y8
	VMULPD       Y8, Y7, Y7
	VORPD        Y14, Y7, Y7
	VORPD        Y14, Y15, Y15
	VMOVUPD      Y7, (DI)

	// The phase is Y6 + atan(Y5/Y4), and 180° more if that ratio's sign Y12 is set.
	VXORPD       Y4, Y5, Y12
	VBROADCASTSD constants_halfTurn(AX), Y8
	VBLENDVPD    Y12, Y8, Y0, Y8
	VADDPD       Y8, Y6, Y6
	VANDPD       Y13, Y12, Y12
	VANDNPD      Y4, Y13, Y4
	VANDNPD      Y5, Y13, Y5

	// Turn back by 0°, 45° or 90°, to a ratio Y1/Y7 of at most tan(π/8).
	VBROADCASTSD constants_tanEighth(AX), Y8
	VMULPD       Y8, Y4, Y9
	VMULPD       Y8, Y5, Y10
	VCMPPD       $0x1e, Y9, Y5, Y9
	VCMPPD       $0x1e, Y4, Y10, Y10
	VSUBPD       Y4, Y5, Y1
	VADDPD       Y4, Y5, Y7
	VBLENDVPD    Y9, Y1, Y5, Y1
	VBLENDVPD    Y9, Y7, Y4, Y7
	VXORPD       Y13, Y4, Y4
	VBLENDVPD    Y10, Y4, Y1, Y1
	VBLENDVPD    Y10, Y5, Y7, Y7
	VBROADCASTSD constants_eighthTurn(AX), Y8
	VANDPD       Y8, Y9, Y9
	VANDPD       Y8, Y10, Y10
	VADDPD       Y9, Y10, Y9
	VXORPD       Y12, Y9, Y9
	VADDPD       Y9, Y6, Y6
	VDIVPD       Y7, Y1, Y1
	VXORPD       Y12, Y1, Y1
	VMULPD       Y1, Y1, Y3
	VBROADCASTSD constants_arctan(AX), Y2
	ARCTAN(1)
	ARCTAN(2)
	ARCTAN(3)
	ARCTAN(4)
	ARCTAN(5)
	ARCTAN(6)
	ARCTAN(7)
	ARCTAN(8)
	ARCTAN(9)
	ARCTAN(10)
	VFMADD231PD  Y2, Y1, Y6
	VMOVUPD      Y6, (R9)
	ADDQ         $32, DI
	ADDQ         $32, R9
	SUBQ         $4, DX
	JNZ          point

	VPTEST Y15, Y15
	SETEQ  ret+96(FP)
	VZEROUPPER
	RET
