package install

import "debug/elf"

// RunsInImage reports whether a file is a static Linux binary for the given architecture.
func RunsInImage(path, arch string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	machine, known := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch]
	return file.Section(".interp") == nil && (!known || file.Machine == machine)
}
