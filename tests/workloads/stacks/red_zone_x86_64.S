// Like OpenSSL's SHA-2: it realigns the stack, and its table finds the caller through a word
// below the stack pointer. The frame has the same word.
	.text
	.globl chain_red_zone
	.type chain_red_zone, @function
chain_red_zone:
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	sub $512, %rsp
	and $-256, %rsp
	mov %rax, 152(%rsp)
	mov %rax, -8(%rsp)
	.cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8 // *(rsp - 8) + 8
	// A decoy, which points at a word that is no return address.
	lea 200(%rsp), %rax
	mov %rax, 8(%rsp)
	mov %rax, (%rax)
	mov $10000, %eax
1:	dec %eax
	jnz 1b
	mov -8(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size chain_red_zone, . - chain_red_zone
	.section .note.GNU-stack, "", @progbits
