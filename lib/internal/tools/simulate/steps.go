package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	cron "gopkg.in/robfig/cron.v2"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"

	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// A Step happens once the hooks have settled.
type Step struct {
	Title         string
	Apply, Delete []kube.Object
	// DeleteNamed are more objects to delete, each named as by kube.Key.
	DeleteNamed []string
	// Advance moves the hooks' clock, and fires each schedule that has become due once.
	Advance time.Duration
	User    User
	// Refuse names the objects, as by kube.Key, to which the hooks' writes fail during this step.
	Refuse []string
	// Restart replaces the operator after the edits, and empties its temporary folder.
	Restart bool
}

// A User is who admission webhooks see behind a step's changes. The zero value is an administrator.
type User struct {
	Name   string
	Groups []string
}

// Edits are a Step's changes to the cluster.
type Edits struct {
	// List has the creations first, then the patches, and then the deletions.
	List []Edit
	User User
	// Now is the hooks' new time, or zero.
	Now time.Time
}

// An Edit creates its Object, unless it patches or deletes the existing one of that name.
type Edit struct {
	Object     kube.Object
	MergePatch []byte
	Deletes    bool
}

func (s *Session) take(ctx context.Context, step Step) error {
	s.Journal.Progress("%s", step.Title)
	earlier := maps.Clone(s.given)
	edits, err := s.editsOf(ctx, step)
	if err != nil {
		return err
	}
	var due []string
	if edits.Now, due, err = s.advance(step.Advance); err != nil {
		return err
	}
	s.Journal.refuse(step.Refuse)
	edited, err := s.engine.Apply(ctx, edits)
	s.total = s.total.Then(edited)
	if err != nil {
		return err
	}
	// A denied file does not count as the one that was last applied.
	for _, review := range s.Journal.stage.Reviews {
		if review.Denied {
			s.given[review.Target] = earlier[review.Target]
		}
	}
	if step.Restart {
		if err := s.restart(ctx); err != nil {
			return err
		}
	}
	if err := cmp.Or(s.settle(ctx, due), s.Journal.checkRefusals()); err != nil {
		return err
	}
	changed := kube.Objects{}
	for _, change := range edited.Then(s.changes) {
		changed[change.Key] = change.After
	}
	return s.readConversions(ctx, changed)
}

// restart finds the hooks at rest, so none writes to the folder meanwhile.
func (s *Session) restart(ctx context.Context) error {
	dir := s.Simulation.Launch.BackoffDir
	if err := cmp.Or(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	clear(s.Journal.metrics)
	return s.keep(s.engine.Restart(ctx))
}

func (s *Session) editsOf(ctx context.Context, step Step) (Edits, error) {
	if step.User.Name == "" && len(step.User.Groups) > 0 {
		return Edits{}, errors.New("groups need a user")
	}
	state := s.Simulation.State
	var creations, others []Edit
	for _, o := range step.Apply {
		current, err := state.Lookup(ctx, o)
		if err != nil {
			return Edits{}, err
		}
		key := kube.KeyOf(o)
		earlier := s.given[key]
		s.given[key] = o
		if current == nil {
			creations = append(creations, Edit{Object: o})
			continue
		}
		patch, err := applyPatch(earlier, o, current)
		if err != nil {
			return Edits{}, fmt.Errorf("%s cannot be applied: %w", key, err)
		}
		others = append(others, Edit{Object: o, MergePatch: patch})
	}
	for _, o := range step.Delete {
		current, err := state.Lookup(ctx, o)
		if current == nil {
			return Edits{}, cmp.Or(err, fmt.Errorf("%s does not exist", kube.KeyOf(o)))
		}
		others = append(others, Edit{Object: current, Deletes: true})
	}
	for _, name := range step.DeleteNamed {
		current := state.Objects.Named(name)
		if current == nil {
			return Edits{}, fmt.Errorf("%s does not exist", name)
		}
		others = append(others, Edit{Object: current, Deletes: true})
	}
	return Edits{List: append(creations, others...), User: step.User}, nil
}

// applyPatch works as kubectl apply does: it sets what next has, removes what only the earlier file
// had, and keeps what hooks have added.
func applyPatch(earlier, next, current kube.Object) ([]byte, error) {
	// A dump holds what everyone has written, so a plain manifest that lacks a field does not remove it.
	if earlier == nil || (earlier.GetResourceVersion() != "" && next.GetResourceVersion() == "") {
		earlier = next
	}
	var documents [][]byte
	for _, o := range []kube.Object{earlier, next, current} {
		manifest := kube.Manifest(o)
		if next.Object["status"] == nil {
			delete(manifest.Object, "status")
		}
		document, err := manifest.MarshalJSON()
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(documents[0], documents[1], documents[2])
	if err != nil {
		return nil, errors.New("a field has changed its type") // the library's own error quotes values
	}
	return patch, nil
}

// advance moves the clock, and returns the crontabs that are due.
func (s *Session) advance(by time.Duration) (after time.Time, due []string, _ error) {
	if by == 0 {
		return after, nil, nil
	}
	before, err := s.Simulation.Launch.Now()
	if err != nil {
		return after, nil, err
	}
	before = cmp.Or(before, time.Now())
	after = before.Add(by)
	s.Simulation.Launch = s.Simulation.Launch.At(after)
	for _, crontab := range s.crontabs() {
		inZone := crontab
		if !strings.HasPrefix(crontab, "TZ=") {
			inZone = "TZ=UTC " + crontab // the zone of the operator's image
		}
		schedule, err := cron.Parse(inZone)
		if err != nil {
			return after, nil, err
		}
		if next := schedule.Next(before); !next.IsZero() && !next.After(after) {
			due = append(due, crontab)
		}
	}
	return after, due, nil
}
