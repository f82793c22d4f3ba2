//go:build !purego

#include "textflag.h"

// As with RDTSC, no barrier comes first: that is much of the clock's cost. The read may then run a
// few instructions early, which is nothing beside the microseconds that it is used to measure.

// func cntvct() uint64
TEXT ·cntvct(SB), NOSPLIT, $0-8
	MRS  CNTVCT_EL0, R0
	MOVD R0, ret+0(FP)
	RET
