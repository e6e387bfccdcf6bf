//go:build cluster

// Package guest runs virtual machines that have kubeadm, a kubelet and containerd. The script build makes their files.
package guest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/hookset/hookset/tests/internal/programs"
	"github.com/hookset/hookset/tests/internal/testoperator"
)

// filesEnv names the folder that build has filled. tests/cluster sets it.
const filesEnv = "HOOKSET_TEST_GUEST"

// kernelArguments spare an emulated processor what costs it most. Without highres=off, Go's short sleeps take much of a core.
const kernelArguments = "root=/dev/vda rw console=ttyS0 quiet panic=-1 net.ifnames=0 mitigations=off highres=off psi=0 audit=0 nowatchdog init_on_alloc=0"

// A Machine describes a guest.
type Machine struct {
	Name string
	// Host is the last number of its address in 10.0.0.0/24.
	Host             int
	Cores, MemoryMiB int
}

// IP is the machine's address on the link between the guests.
func (m Machine) IP() string { return fmt.Sprint("10.0.0.", m.Host) }

// A Guest is a running Machine. Its methods end the test on an error.
type Guest struct {
	Machine
	// APIAddress is on the host's loopback, and leads to the guest's port 6443.
	APIAddress string

	t          *testing.T
	sshAddress string
	client     *ssh.Client
	// console has what QEMU and the guest's kernel have printed.
	console string
	ended   chan struct{}
}

// StartPair starts two guests with one link between them. They end with the test, and their disks are not kept.
func StartPair(t *testing.T, first, second Machine) (*Guest, *Guest) {
	t.Helper()
	if os.Getenv(filesEnv) == "" {
		t.Fatal("this test needs the files that tests/cluster builds")
	}
	link, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	programs.Must(t, err)
	a := start(t, first, os.NewFile(uintptr(link[0]), "link"))
	b := start(t, second, os.NewFile(uintptr(link[1]), "link"))
	for _, g := range []*Guest{a, b} {
		g.connect()
		// kubeadm and the kubelet take the address that has the default route. Nothing answers at the gateway.
		g.Run(fmt.Sprintf(`hostname %s; echo "127.0.0.1 localhost %[1]s" >/etc/hosts
ip address add %s/24 dev eth0; ip link set eth0 up; ip route add default via 10.0.0.1`, g.Name, g.IP()))
	}
	return a, b
}

func start(t *testing.T, m Machine, link *os.File) *Guest {
	t.Helper()
	defer func() { programs.Must(t, link.Close()) }()
	g := &Guest{
		Machine: m, APIAddress: "127.0.0.1:" + testoperator.ReservePort(t), sshAddress: "127.0.0.1:" + testoperator.ReservePort(t),
		t: t, console: filepath.Join(t.TempDir(), "console"), ended: make(chan struct{}),
	}
	console, err := os.Create(g.console)
	programs.Must(t, err)
	defer func() { programs.Must(t, console.Close()) }()

	accelerator, cpu := "tcg", "Nehalem" // a later model's vector instructions are slow to emulate
	if hasKVM(t) {
		accelerator, cpu = "kvm", "host"
	}
	t.Logf("starting %s with %s", m.Name, accelerator)
	// QEMU is unpacked with its own libraries, which may be newer than the host's.
	libraries := file("qemu/usr/lib/x86_64-linux-gnu")
	qemu := exec.Command(filepath.Join(libraries, "ld-linux-x86-64.so.2"), "--library-path", libraries, file("qemu/usr/bin/qemu-system-x86_64"),
		"-L", file("qemu/usr/share/qemu"), "-L", file("qemu/usr/share/seabios"),
		"-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio",
		"-machine", "q35", "-accel", accelerator, "-cpu", cpu, "-smp", fmt.Sprint(m.Cores), "-m", fmt.Sprint(m.MemoryMiB),
		"-kernel", file("kernel"), "-initrd", file("initrd"), "-append", kernelArguments,
		"-drive", "file="+file("disk")+",format=raw,if=virtio,snapshot=on",
		"-device", "virtio-rng-pci",
		"-netdev", "socket,id=link,fd=3",
		"-device", fmt.Sprintf("virtio-net-pci,netdev=link,romfile=,mac=52:54:00:00:00:%02x", m.Host),
		// With restrict, the guest can only answer on the forwarded ports.
		"-netdev", "user,id=host,restrict=on,ipv6=off,hostfwd=tcp:"+g.sshAddress+"-:22,hostfwd=tcp:"+g.APIAddress+"-:6443",
		"-device", "virtio-net-pci,netdev=host,romfile=")
	qemu.Stdout = console
	qemu.Stderr = console
	qemu.ExtraFiles = []*os.File{link}
	// A test that times out or is killed runs no clean-up.
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	programs.Must(t, qemu.Start())
	go func() {
		_ = qemu.Wait()
		close(g.ended)
	}()
	t.Cleanup(func() {
		_ = qemu.Process.Kill()
		<-g.ended
		if t.Failed() {
			t.Logf("the console of %s:\n%s", m.Name, programs.ReadFile(t, g.console))
		}
	})
	return g
}

// hasKVM also requires hardware virtualization. Some virtual machines offer /dev/kvm without that, and Debian's kernel does not boot there.
func hasKVM(t *testing.T) bool {
	const readAndWrite = 6
	return syscall.Access("/dev/kvm", readAndWrite) == nil && regexp.MustCompile(`\b(vmx|svm)\b`).MatchString(programs.ReadFile(t, "/proc/cpuinfo"))
}

func file(elements ...string) string {
	return filepath.Join(append([]string{os.Getenv(filesEnv)}, elements...)...)
}
