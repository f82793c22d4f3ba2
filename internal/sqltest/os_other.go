//go:build !unix

package sqltest

import (
	"os"
	"syscall"
)

// An account is always the test's own here.
type account struct{}

func serverAccount() (*account, error)            { return nil, nil }
func (*account) own(string) error                 { return nil }
func (*account) attributes() *syscall.SysProcAttr { return nil }

// killFamily leaves the children to notice that p has gone.
func killFamily(p *os.Process) error {
	_ = p.Kill()
	return nil
}
