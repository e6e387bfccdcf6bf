package simulate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	cron "gopkg.in/robfig/cron.v2"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
)

// A Step happens once the hooks have settled.
type Step struct {
	Title         string
	Apply, Delete []memcluster.Object
	// DeleteNamed are more objects to delete, each named as by memcluster.Key.
	DeleteNamed []string
	// Advance moves the hooks' clock, and fires each schedule that has become due once.
	Advance time.Duration
	User    User
}

// A User is who admission webhooks see behind a step's changes. The zero value is an administrator.
type User struct {
	Name   string
	Groups []string
}

// Edits are a Step's changes to the cluster, in the order of the fields.
type Edits struct {
	Create []memcluster.Object
	Patch  []Patch
	Delete []memcluster.Object
	User   User
}

// A Patch is a merge patch for the object that Object names.
type Patch struct {
	Object memcluster.Object
	Merge  []byte
}

func (s *Session) take(ctx context.Context, engine Engine, step Step) error {
	s.Tell("%s", step.Title)
	given := maps.Clone(s.given)
	edits, err := s.editsOf(ctx, step)
	if err != nil {
		return err
	}
	due, err := s.advance(step.Advance)
	if err != nil {
		return err
	}
	before := s.stage.cluster
	if err := engine.Change(ctx, edits); err != nil {
		return err
	}
	s.Cluster.Clock, _ = s.clock() // a step's changes come before its Advance, which has checked the clock
	s.stage.cluster = s.Cluster.Mark()
	s.forgetDenied(given)
	if err := settleAndFire(ctx, engine, due); err != nil {
		return err
	}
	return s.noteConversions(ctx, engine, before)
}

// forgetDenied keeps a denied file from counting as the one that was last applied.
func (s *Session) forgetDenied(earlier map[memcluster.Key]memcluster.Object) {
	for _, review := range s.result.Reviews[s.stage.reviews:] {
		if review.Denied {
			s.given[review.Target] = earlier[review.Target]
		}
	}
}

func (s *Session) editsOf(ctx context.Context, step Step) (edits Edits, _ error) {
	if step.User.Name == "" && len(step.User.Groups) > 0 {
		return Edits{}, errors.New("groups need a user")
	}
	edits.User = step.User
	for _, o := range step.Apply {
		current, err := s.Cluster.Lookup(ctx, o)
		if err != nil {
			return Edits{}, err
		}
		key := memcluster.KeyOf(o)
		earlier := s.given[key]
		s.given[key] = o
		if current == nil {
			edits.Create = append(edits.Create, o)
			continue
		}
		merge, err := applyPatch(earlier, o, current)
		if err != nil {
			return Edits{}, fmt.Errorf("%s cannot be applied: %w", key, err)
		}
		edits.Patch = append(edits.Patch, Patch{Object: o, Merge: merge})
	}
	for _, o := range step.Delete {
		current, err := s.Cluster.Lookup(ctx, o)
		if err != nil {
			return Edits{}, err
		}
		if current == nil {
			return Edits{}, fmt.Errorf("%s does not exist", memcluster.KeyOf(o))
		}
		edits.Delete = append(edits.Delete, current)
	}
	for _, name := range step.DeleteNamed {
		current := s.Cluster.Named(name)
		if current == nil {
			return Edits{}, fmt.Errorf("%s does not exist", name)
		}
		edits.Delete = append(edits.Delete, current)
	}
	return edits, nil
}

// applyPatch works as kubectl apply does: it sets what next has, removes what only the earlier file
// had, and keeps what hooks have added.
func applyPatch(earlier, next, current memcluster.Object) ([]byte, error) {
	// A dump holds what everyone has written, so a plain manifest that lacks a field does not remove it.
	if earlier == nil || (earlier.GetResourceVersion() != "" && next.GetResourceVersion() == "") {
		earlier = next
	}
	var documents [][]byte
	for _, o := range []memcluster.Object{earlier, next, current} {
		manifest := memcluster.Manifest(o)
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

// clock reads the setting that lib/hook does. Zero means the real time.
func (sim Simulation) clock() (now time.Time, _ error) {
	for _, setting := range sim.Settings {
		if text, isClock := strings.CutPrefix(setting, protocol.Now+"="); isClock && now.UnmarshalText([]byte(text)) != nil {
			return time.Time{}, errors.New(protocol.Now + " is not an RFC 3339 time")
		}
	}
	return now, nil
}

// advance moves the clock, and returns the crontabs that are due.
func (s *Session) advance(by time.Duration) (due []string, _ error) {
	if by == 0 {
		return nil, nil
	}
	before, err := s.clock()
	if err != nil {
		return nil, err
	}
	if before.IsZero() {
		before = time.Now()
	}
	after := before.Add(by)
	s.Settings = append(slices.Clip(s.Settings), protocol.Now+"="+after.Format(time.RFC3339Nano))
	for _, crontab := range s.crontabs {
		inZone := crontab
		if !strings.HasPrefix(crontab, "TZ=") {
			inZone = "TZ=UTC " + crontab // the zone of the operator's image
		}
		schedule, err := cron.Parse(inZone)
		if err != nil {
			return nil, err
		}
		if next := schedule.Next(before); !next.IsZero() && !next.After(after) {
			due = append(due, crontab)
		}
	}
	return due, nil
}
