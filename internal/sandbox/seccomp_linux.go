package sandbox

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A filter is a seccomp program. It stops the few system calls that lead round Landlock.
type filter []unix.SockFilter

// The offsets of a call's number, architecture and arguments in what the kernel shows a filter.
const (
	atNumber    = 0
	atArch      = 4
	atArguments = 16
)

// An architecture holds the numbers that differ between processors. open is 0 where there is no such call.
type architecture struct{ audit, socket, socketpair, truncate, open, openat uint32 }

var architectures = map[string]architecture{
	"amd64": {unix.AUDIT_ARCH_X86_64, 41, 53, 76, 2, 257},
	"arm64": {unix.AUDIT_ARCH_AARCH64, 198, 199, 45, 0, 56},
}

func (f fence) filterCalls() error {
	truncates := !f.Mounts && f.Landlock < landlockTruncate
	if !f.Offline && !truncates {
		return nil
	}
	arch, known := architectures[runtime.GOARCH]
	if !known {
		return fmt.Errorf("it has no system call filter for %s", runtime.GOARCH)
	}
	const firstX32Call = 1 << 30
	program := filter{
		load(atArch), jump(unix.BPF_JEQ, arch.audit, 1, 0), fail(unix.ENOSYS),
		load(atNumber), jump(unix.BPF_JGE, firstX32Call, 0, 1), fail(unix.ENOSYS),
	}
	program.on(unix.SYS_IO_URING_SETUP, fail(unix.ENOSYS)) // it would make the calls below unseen
	if f.Offline {
		program.on(arch.socket, allowOnly(0, ^uint32(0), f.harmlessFamilies()...)...)
		// Either end of a pair of datagram sockets could send to any other socket.
		const typeBits = 0xf
		program.on(arch.socketpair, allowOnly(1, typeBits, unix.SOCK_STREAM, unix.SOCK_SEQPACKET)...)
	}
	if truncates {
		program.on(arch.truncate, fail(unix.EACCES))
		program.on(unix.SYS_OPENAT2, fail(unix.ENOSYS))
		program.on(arch.openat, refuseTruncatingRead(2)...)
		if arch.open != 0 {
			program.on(arch.open, refuseTruncatingRead(1)...)
		}
	}
	program = append(program, pass())
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&header))); errno != 0 {
		return fmt.Errorf("seccomp: %w", errno)
	}
	return nil
}

// harmlessFamilies returns the kinds of socket that cannot reach past the fence.
func (f fence) harmlessFamilies() []uint32 {
	var families []uint32
	if f.Mounts {
		families = append(families, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	}
	if f.Landlock >= landlockSockets {
		families = append(families, unix.AF_UNIX)
	}
	return families
}

// on adds the steps that decide about one system call. Each way through them must end in a verdict.
func (p *filter) on(call uint32, steps ...unix.SockFilter) {
	*p = append(append(*p, jump(unix.BPF_JEQ, call, 0, uint8(len(steps)))), steps...)
}

// allowOnly passes a call if the masked argument has one of the values.
func allowOnly(argument, mask uint32, values ...uint32) filter {
	steps := filter{load(atArguments + 8*argument), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask}}
	for _, value := range values {
		steps = append(steps, jump(unix.BPF_JEQ, value, 0, 1), pass())
	}
	return append(steps, fail(unix.EACCES))
}

// refuseTruncatingRead stops an open that empties a file without asking to write it.
func refuseTruncatingRead(flags uint32) filter {
	return allowOnly(flags, unix.O_ACCMODE|unix.O_TRUNC,
		unix.O_RDONLY, unix.O_WRONLY, unix.O_RDWR, unix.O_WRONLY|unix.O_TRUNC, unix.O_RDWR|unix.O_TRUNC)
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// jump skips some steps if the test holds, and others if not.
func jump(test uint16, value uint32, ifTrue, ifFalse uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse}
}

func pass() unix.SockFilter { return unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW} }

func fail(errno unix.Errno) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}
