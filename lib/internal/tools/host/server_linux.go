package host

import "syscall"

// endWithParent covers the ends that leave no time to clean up, such as SIGKILL and a test's timeout.
func endWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
