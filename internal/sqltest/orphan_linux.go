package sqltest

import "syscall"

// endWithParent covers a test binary that times out or is killed, and so runs no cleanup.
func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
