#include "textflag.h"

// func stamp() int64
TEXT ·stamp(SB), NOSPLIT, $0-8
	LFENCE             // earlier work ends before the reading
	RDTSC
	LFENCE             // and later work starts after it
	SHLQ $32, DX
	ORQ  DX, AX
	MOVQ AX, ret+0(FP)
	RET
