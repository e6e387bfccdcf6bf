package hook

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookset/hookset/lib/internal/core/jsonscan"
	"github.com/hookset/hookset/lib/internal/core/protocol"
)

// contextFile is a validated binding context file, reduced to the newest state of each watch.
type contextFile struct {
	text      string
	triggers  []string
	snapshots []*snapshot
	// isReview is set if a context is a webhook's.
	isReview bool
}

func readContext(text string, watches []Watch) (*contextFile, error) {
	file := &contextFile{text: text}
	for _, watch := range watches {
		file.snapshots = append(file.snapshots, &snapshot{watch: watch, projection: newProjection(watch), text: text})
	}
	s := jsonscan.At(text, 0)
	if expect(s, '[', "the file must be an array of contexts") {
		s.Array(func() { file.readOne(s) })
	}
	if err := s.Finish(); err != nil {
		return nil, err
	}
	if len(file.triggers) == 0 {
		return nil, errors.New("the array holds no context")
	}
	for _, snapshot := range file.snapshots {
		snapshot.mergeEvents()
	}
	return file, nil
}

func (f *contextFile) snapshot(binding string) *snapshot {
	for _, snapshot := range f.snapshots {
		if snapshot.watch.Name == binding {
			return snapshot
		}
	}
	return nil
}

func (f *contextFile) triggeredOnlyBy(bindings ...string) bool {
	return !slices.ContainsFunc(f.triggers, func(trigger string) bool { return !slices.Contains(bindings, trigger) })
}

// header is what a context says besides its snapshots.
type header struct {
	binding, contextType, watchEvent string

	start, objectsAt int // offsets; objectsAt is 0 without "objects"
	hasObject        bool
}

func (f *contextFile) readOne(s *jsonscan.Scanner) {
	if !expect(s, '{', "a context must be an object") {
		return
	}
	h := header{start: s.Offset()}
	var refreshed []*snapshot
	s.Object(func(key string) {
		switch key {
		case "binding":
			h.binding = gjson.Parse(s.Skip()).Str
		case "type":
			h.contextType = gjson.Parse(s.Skip()).Str
		case "watchEvent":
			h.watchEvent = gjson.Parse(s.Skip()).Str
		case "objects":
			h.objectsAt = s.Offset()
			s.Skip()
		case "object", "filterResult":
			h.hasObject = strings.HasPrefix(s.Skip(), "{") || h.hasObject
		case "review":
			f.isReview = true
			s.Skip()
		case "snapshots":
			refreshed = f.readSnapshots(s)
		default:
			s.Skip()
		}
	})
	if s.Err() != nil {
		return
	}
	if h.binding == "" {
		s.Fail(fmt.Errorf(`wrong shape at byte %d: a context must have a "binding" name`, h.start))
		return
	}
	f.triggers = append(f.triggers, h.binding)
	f.isReview = f.isReview || protocol.IsReview(h.contextType)
	if own := f.snapshot(h.binding); own != nil && !slices.Contains(refreshed, own) {
		if err := own.standIn(h); err != nil {
			s.Fail(err)
		}
	}
}

func (f *contextFile) readSnapshots(s *jsonscan.Scanner) (refreshed []*snapshot) {
	if !expect(s, '{', `"snapshots" must be an object`) {
		return nil
	}
	s.Object(func(binding string) {
		snapshot := f.snapshot(binding)
		if snapshot == nil {
			s.Skip()
			return
		}
		snapshot.readList(s)
		refreshed = append(refreshed, snapshot)
	})
	return refreshed
}

// expect fails the scan unless the next value starts with opener. Broken JSON is the better
// explanation, so it is looked for first.
func expect(s *jsonscan.Scanner, opener byte, rule string) bool {
	if s.Peek() == opener {
		return true
	}
	at := s.Offset()
	s.Skip()
	s.Fail(fmt.Errorf("wrong shape at byte %d: %s", at, rule))
	return false
}
