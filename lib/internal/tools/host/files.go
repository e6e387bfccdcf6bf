package host

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ReadTree returns the text of each file under root, by its path from there.
func ReadTree(source fs.FS, root string) (map[string]string, error) {
	files := map[string]string{}
	err := fs.WalkDir(source, root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(source, path)
		files[strings.TrimPrefix(path, root+"/")] = string(content)
		return err
	})
	return files, err
}

// WriteFile also makes the file's folder.
func WriteFile(path string, content []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, mode)
}
