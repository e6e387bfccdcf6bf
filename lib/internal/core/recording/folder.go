package recording

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DefaultLimit is the size of all recordings in a folder, unless a setting gives another.
const DefaultLimit = "64Mi"

const (
	timeLayout = "20060102T150405.000000000Z"
	// leastSize is what a smaller recording counts as. It bounds their number, since each Save looks at all of them.
	leastSize = 32 << 10
	// routineWeight gives the runs in which nothing has happened an eighth of the room of the others.
	routineWeight = 8
)

// ParseLimit reads a size such as 64Mi, 1Gi or 500M.
func ParseLimit(text string) (int64, error) {
	digits := strings.TrimRight(text, "kKmMgGiIbB ")
	number, err := strconv.ParseInt(digits, 10, 32)
	switch strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text[len(digits):])), "b") {
	case "ki":
		number <<= 10
	case "mi":
		number <<= 20
	case "gi":
		number <<= 30
	case "k":
		number *= 1e3
	case "m":
		number *= 1e6
	case "g":
		number *= 1e9
	default:
		number = 0
	}
	if err != nil || number < leastSize {
		return 0, errors.New("want a size of at least 32Ki, such as 64Mi or 1Gi")
	}
	return number, nil
}

func (o Outputs) outcome() string {
	hasWrites := !o.isEmpty() || (o.Withheld != nil && !o.Withheld.isEmpty())
	switch {
	case o.Error != "":
		return "failed"
	case o.Response == nil && hasWrites:
		return "changed"
	case o.Response == nil:
		return "idle"
	case o.Response.Allowed == nil:
		return "converted"
	case !*o.Response.Allowed:
		return "denied"
	case len(o.Response.Warnings) > 0:
		return "warned"
	case hasWrites:
		return "mutated"
	}
	return "allowed"
}

// Save adds the recording to its hook's folder under dir, and removes others until all hooks' recordings fit the limit.
func (r Recording) Save(dir string, limit int64) error {
	folder := filepath.Join(dir, r.Hook)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	path := filepath.Join(folder, time.Now().UTC().Format(timeLayout)+"-"+r.Outputs.outcome()+".json")
	if err := r.WriteFile(path); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Size() > limit {
		return errors.Join(errors.New("the recording alone is larger than the limit for all"), os.Remove(path))
	}
	return prune(dir, limit, path)
}

// A series is the recordings of one hook with one outcome, the oldest first.
type series struct {
	paths        []string
	sizes        []int64
	size, weight int64
}

// prune takes from the series that uses the most room, so that idle runs or a stream of
// requests cannot push out the run that has changed something.
func prune(dir string, limit int64, newest string) (err error) {
	var all []*series
	var total int64
	byName := map[string]*series{}
	for _, name := range List(dir) {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if err != nil {
			continue // runs save at the same time, and another one has removed it
		}
		size := max(info.Size(), leastSize)
		total += size
		if path == newest {
			continue
		}
		outcome := name[strings.LastIndexByte(name, '-')+1:]
		key := filepath.Dir(name) + "/" + outcome
		s := byName[key]
		if s == nil {
			s = &series{weight: 1}
			if outcome == "idle.json" || outcome == "allowed.json" || outcome == "converted.json" {
				s.weight = routineWeight
			}
			byName[key] = s
			all = append(all, s)
		}
		s.paths = append(s.paths, path)
		s.sizes = append(s.sizes, size)
		s.size += size
	}
	for total > limit {
		largest := all[0]
		for _, s := range all {
			if s.size*s.weight > largest.size*largest.weight {
				largest = s
			}
		}
		if failure := os.Remove(largest.paths[0]); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
		total -= largest.sizes[0]
		largest.size -= largest.sizes[0]
		largest.paths = largest.paths[1:]
		largest.sizes = largest.sizes[1:]
	}
	return err
}

// List returns the recordings under dir, each as HOOK/FILE and in the order of their times. A file that someone has renamed is theirs.
func List(dir string) (names []string) {
	for _, hook := range namesIn(dir) {
		for _, file := range namesIn(filepath.Join(dir, hook)) {
			if IsSavedName(file) {
				names = append(names, hook+"/"+file)
			}
		}
	}
	return names
}

// IsSavedName reports whether a file has the name that Save has given it.
func IsSavedName(file string) bool {
	stamp, rest, _ := strings.Cut(file, "-")
	outcome, isJSON := strings.CutSuffix(rest, ".json")
	_, err := time.Parse(timeLayout, stamp)
	return err == nil && isJSON && slices.Contains([]string{"failed", "changed", "idle", "converted", "denied", "warned", "mutated", "allowed"}, outcome)
}

// namesIn stands in for os.ReadDir, which would add 12 KB to every hook. What is no folder has no names.
func namesIn(dir string) []string {
	folder, err := os.Open(dir + "/") // without the slash, opening a pipe would block
	if err != nil {
		return nil
	}
	defer func() { _ = folder.Close() }()
	names, _ := folder.Readdirnames(0)
	slices.Sort(names)
	return names
}
