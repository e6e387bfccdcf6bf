package program

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookset/hookset/lib/internal/tools/host"
)

// ImageFiles maps paths in an image to the files that hooks need there: all of a folder that the user has named,
// and otherwise the executable, with the folder lib of a script's /hooks. Hidden files, such as .env, stay out.
func ImageFiles(hooks []*Hook) (map[string]string, error) {
	paths := imagePaths{}
	added := map[hookFolder]bool{}
	for _, h := range hooks {
		isInHooks := h.inFolder || !h.usesModule(host.OwnModule) && filepath.Base(h.root) == "hooks"
		if !isInHooks {
			if err := paths.add(filepath.Dir(h.Path), filepath.Base(h.Path)); err != nil {
				return nil, err
			}
			continue
		}
		if err := paths.add(h.root, strings.TrimPrefix(h.Path, h.root)); err != nil {
			return nil, err
		}
		folder := hookFolder{root: h.root, onlyLib: !h.inFolder}
		if added[folder] {
			continue
		}
		added[folder] = true
		if err := paths.addFolder(folder, hooks); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

type hookFolder struct {
	root    string
	onlyLib bool
}

type imagePaths map[string]string

func (p imagePaths) add(root, path string) error {
	inImage, local := filepath.Join("/hooks", path), filepath.Join(root, path)
	if other, isTaken := p[inImage]; isTaken && other != local {
		return fmt.Errorf("two of the files would be %s in the image; rename one, or name the folder that holds both", inImage)
	}
	p[inImage] = local
	return nil
}

func (p imagePaths) addFolder(folder hookFolder, hooks []*Hook) error {
	return fs.WalkDir(os.DirFS(folder.root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		// The executable of a Go package takes the name of its folder.
		isSource := slices.ContainsFunc(hooks, func(h *Hook) bool { return h.source.name != "" && h.Origin() == filepath.Join(folder.root, path) })
		isLeftOut := isSource || strings.HasPrefix(entry.Name(), ".") || folder.onlyLib && !strings.HasPrefix(path+"/", "lib/")
		if isLeftOut && entry.IsDir() {
			return fs.SkipDir
		}
		if isLeftOut || entry.IsDir() {
			return nil
		}
		return p.add(folder.root, path)
	})
}
