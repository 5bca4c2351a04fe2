//go:build !purego

#include "textflag.h"

// Y0 + iY1 is the point x and Y2 + iY3 its square. Y14 marks the lanes that
// failed, and Y15 those that ever did. AX is the table.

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
	VBROADCASTSD 32(AX), Y8          \
	VBROADCASTSD 40(AX), Y9          \
	VCMPPD       $0x1a, Y8, Y10, Y8  \
	VCMPPD       $0x15, Y9, Y10, Y9  \
	VORPD        Y8, Y14, Y14        \
	VORPD        Y9, Y14, Y14

// func respondAVX2(values []complex128, frequencies []float64, tops, bottoms []section, table *[32]float64, discrete bool) bool
TEXT ·respondAVX2(SB), NOSPLIT, $0-113
	MOVQ   values_base+0(FP), DI
	MOVQ   frequencies_base+24(FP), SI
	MOVQ   frequencies_len+32(FP), DX
	MOVQ   table+96(FP), AX
	VXORPD Y15, Y15, Y15

point:
	VXORPD  Y14, Y14, Y14
	VXORPD  Y0, Y0, Y0
	VMOVUPD (SI), Y1
	CMPB    discrete+104(FP), $0
	JEQ     square

	// x = z − 1 = −2·sin² + 2i·sin·cos of half the angle, which must be within ±π/2.
	VBROADCASTSD 8(AX), Y8
	VMULPD       Y8, Y1, Y1
	VMULPD       Y1, Y1, Y2
	VBROADCASTSD 48(AX), Y8
	VCMPPD       $0x15, Y8, Y2, Y14
	VBROADCASTSD 64(AX), Y4
	VBROADCASTSD 72(AX), Y5
	MOVQ         $-176, CX

taylor:
	VBROADCASTSD 256(AX)(CX*1), Y8
	VBROADCASTSD 264(AX)(CX*1), Y9
	VFMADD213PD  Y8, Y2, Y4
	VFMADD213PD  Y9, Y2, Y5
	ADDQ         $16, CX
	JNZ          taylor
	VMULPD       Y1, Y4, Y4
	VADDPD       Y4, Y4, Y1
	VMULPD       Y5, Y1, Y1
	VBROADCASTSD 24(AX), Y0
	VMULPD       Y4, Y0, Y0
	VMULPD       Y4, Y0, Y0

square:
	VMULPD       Y0, Y0, Y2
	VFNMADD231PD Y1, Y1, Y2
	VADDPD       Y0, Y0, Y3
	VMULPD       Y1, Y3, Y3

	// The numerator is Y4 + iY5, and the denominator Y6 + iY7.
	VBROADCASTSD 16(AX), Y4
	VXORPD       Y5, Y5, Y5
	VMOVAPD      Y4, Y6
	VXORPD       Y7, Y7, Y7
	MOVQ         tops_base+48(FP), BX
	MOVQ         tops_len+56(FP), CX
	JMP          moreTops

top:
	SECTION(Y4, Y5)

moreTops:
	DECQ CX
	JGE  top
	MOVQ bottoms_base+72(FP), BX
	MOVQ bottoms_len+80(FP), CX
	JMP  moreBottoms

bottom:
	SECTION(Y6, Y7)

moreBottoms:
	DECQ CX
	JGE  bottom

	SQUARE(Y4, Y5)
	SQUARE(Y6, Y7)
	VBROADCASTSD 16(AX), Y8
	VDIVPD       Y10, Y8, Y10
	VMULPD       Y4, Y6, Y0
	VFMADD231PD  Y5, Y7, Y0
	VMULPD       Y5, Y6, Y1
	VFNMADD231PD Y4, Y7, Y1
	VBROADCASTSD (AX), Y8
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
	SETEQ  ret+112(FP)
	VZEROUPPER
	RET
