//go:build !purego

#include "textflag.h"

// ARGUMENTS leaves the stride, in bytes, in DX, and tau in Y15.
#define ARGUMENTS \
	MOVQ         a_base+0(FP), DI   \
	MOVQ         stride+24(FP), DX  \
	SHLQ         $3, DX             \
	MOVQ         rows+32(FP), R8    \
	MOVQ         vectors+40(FP), R9 \
	MOVQ         v_base+48(FP), BX  \
	VBROADCASTSD tau+72(FP), Y15

// DOWN runs step on each row SI of the columns at DI, with v's entry in Y14.
#define DOWN(loop, step) \
	MOVQ         DI, SI          \
	XORQ         CX, CX          \
loop:                            \
	VBROADCASTSD (BX)(CX*8), Y14 \
	step                         \
	ADDQ         DX, SI          \
	INCQ         CX              \
	CMPQ         CX, R8          \
	JLT          loop

#define SUBTRACT(at, x, y) \
	VMOVUPD      at, Y4   \
	VFNMADD231PD x, y, Y4 \
	VMOVUPD      Y4, at

#define SUM1 VFMADD231PD (SI), Y14, Y0
#define SUM2 SUM1; VFMADD231PD 32(SI), Y14, Y1
#define SUM4 SUM2; VFMADD231PD 64(SI), Y14, Y2; VFMADD231PD 96(SI), Y14, Y3
#define UPDATE1 SUBTRACT(0(SI), Y14, Y0)
#define UPDATE2 UPDATE1; SUBTRACT(32(SI), Y14, Y1)
#define UPDATE4 UPDATE2; SUBTRACT(64(SI), Y14, Y2); SUBTRACT(96(SI), Y14, Y3)

// STRIP reflects n vectors of every row.
#define STRIP(n, first, sum, second, update) \
	VXORPD Y0, Y0, Y0   \
	VXORPD Y1, Y1, Y1   \
	VXORPD Y2, Y2, Y2   \
	VXORPD Y3, Y3, Y3   \
	DOWN(first, sum)    \
	VMULPD Y15, Y0, Y0  \
	VMULPD Y15, Y1, Y1  \
	VMULPD Y15, Y2, Y2  \
	VMULPD Y15, Y3, Y3  \
	DOWN(second, update) \
	ADDQ   $(32*n), DI  \
	SUBQ   $n, R9

// func reflectLeft(a []float64, stride, rows, vectors int, v []float64, tau float64)
TEXT ·reflectLeft(SB), NOSPLIT, $0-80
	ARGUMENTS

four:
	CMPQ R9, $4
	JLT  two
	STRIP(4, sum4, SUM4, update4, UPDATE4)
	JMP  four

two:
	CMPQ R9, $2
	JLT  one
	STRIP(2, sum2, SUM2, update2, UPDATE2)

one:
	TESTQ R9, R9
	JZ    done
	STRIP(1, sum1, SUM1, update1, UPDATE1)

done:
	VZEROUPPER
	RET

// func reflectRight(a []float64, stride, rows, vectors int, v []float64, tau float64)
TEXT ·reflectRight(SB), NOSPLIT, $0-80
	ARGUMENTS
	SHLQ $5, R9

pair:
	LEAQ   (DI)(DX*1), SI
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	XORQ   CX, CX

dot:
	VMOVUPD     (BX)(CX*1), Y14
	VFMADD231PD (DI)(CX*1), Y14, Y0
	VFMADD231PD (SI)(CX*1), Y14, Y1
	ADDQ        $32, CX
	CMPQ        CX, R9
	JLT         dot
	VHADDPD     Y1, Y0, Y0
	VPERM2F128  $1, Y0, Y0, Y1
	VADDPD      Y1, Y0, Y0
	VMULPD      Y15, Y0, Y0
	VUNPCKHPD   Y0, Y0, Y1
	VUNPCKLPD   Y0, Y0, Y0
	XORQ        CX, CX

update:
	VMOVUPD (BX)(CX*1), Y14
	SUBTRACT(0(DI)(CX*1), Y14, Y0)
	SUBTRACT(0(SI)(CX*1), Y14, Y1)
	ADDQ    $32, CX
	CMPQ    CX, R9
	JLT     update
	LEAQ    (SI)(DX*1), DI
	SUBQ    $2, R8
	JGT     pair
	VZEROUPPER
	RET
