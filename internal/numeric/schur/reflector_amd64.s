//go:build !purego

#include "textflag.h"

// Y10 to Y12 hold u, Y13 to Y15 hold w, and DX is the stride in bytes.

// ROWS reflects one vector of the three rows at SI.
#define ROWS \
	VMOVUPD      (SI), Y0         \
	VMOVUPD      (SI)(DX*1), Y1   \
	VMOVUPD      (SI)(DX*2), Y2   \
	VMULPD       Y11, Y1, Y3      \
	VFMADD231PD  Y12, Y2, Y3      \
	VFMADD231PD  Y10, Y0, Y3      \
	VFNMADD231PD Y13, Y3, Y0      \
	VFNMADD231PD Y14, Y3, Y1      \
	VFNMADD231PD Y15, Y3, Y2      \
	VMOVUPD      Y0, (SI)         \
	VMOVUPD      Y1, (SI)(DX*1)   \
	VMOVUPD      Y2, (SI)(DX*2)   \
	ADDQ         $32, SI

// func applyAVX2(r *reflector, stride int, rows []float64, rowVectors int, z []float64, zVectors int, columns []float64, height int)
TEXT ·applyAVX2(SB), NOSPLIT, $0-112
	MOVQ         r+0(FP), AX
	MOVQ         stride+8(FP), DX
	SHLQ         $3, DX
	VBROADCASTSD (AX), Y10
	VBROADCASTSD 8(AX), Y11
	VBROADCASTSD 16(AX), Y12
	VBROADCASTSD 32(AX), Y13
	VBROADCASTSD 40(AX), Y14
	VBROADCASTSD 48(AX), Y15
	MOVQ         rows_base+16(FP), SI
	MOVQ         rowVectors+40(FP), CX

rows:
	ROWS
	DECQ CX
	JNZ  rows

	// The columns go from the bottom up, since the next reflector waits for their last rows.
	MOVQ      height+104(FP), CX
	LEAQ      -1(CX), SI
	IMULQ     DX, SI
	ADDQ      columns_base+80(FP), SI
	VUNPCKLPD X14, X13, X9

columns:
	VMOVDDUP     (SI), X0
	VMOVDDUP     8(SI), X1
	VMOVDDUP     16(SI), X2
	VMULPD       X11, X1, X3
	VFMADD231PD  X12, X2, X3
	VFMADD231PD  X10, X0, X3
	VBLENDPD     $2, X1, X0, X0
	VFNMADD231PD X9, X3, X0
	VFNMADD231SD X15, X3, X2
	VMOVUPD      X0, (SI)
	VMOVSD       X2, 16(SI)
	SUBQ         DX, SI
	DECQ         CX
	JNZ          columns

	MOVQ  z_base+48(FP), SI
	MOVQ  zVectors+72(FP), CX
	TESTQ CX, CX
	JZ    done

vectors:
	ROWS
	DECQ CX
	JNZ  vectors

done:
	VZEROUPPER
	RET
