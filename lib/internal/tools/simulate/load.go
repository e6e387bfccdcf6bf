package simulate

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/kube"
	"github.com/hookset/hookset/lib/internal/tools/program"
)

// Files name the state that a Simulation starts from. Each may be kube.Stdin.
type Files struct {
	State []string
	// Values, if set, means addon-operator.
	Values  string
	Remotes map[string][]string
}

// Load describes a Simulation's Hooks, and fills in its state with the CRDs that they bring. With a live cluster,
// that is the state instead. Load reports whether the files of State hold any object.
func (sim *Simulation) Load(ctx context.Context, files Files, stdin io.Reader, live *kube.Live) (hasObjects bool, _ error) {
	sim.Launch.Addon = files.Values != ""
	sources, err := kube.ReadObjects(stdin, files.State...)
	if err != nil {
		return false, err
	}
	if err := sim.Launch.Describe(ctx, sim.Hooks...); err != nil {
		return false, err
	}
	var definitions []kube.Source
	if live == nil {
		if definitions, err = sim.missingCRDs(sources); err != nil {
			return false, err
		}
	}
	sim.State = kube.NewState(live)
	program.DeclarePlurals(&sim.State.Kinds, sim.Hooks)
	if err := sim.State.Load(append(definitions, sources...)); err != nil {
		return false, err
	}
	return len(sources) > 0, sim.loadOthers(files, stdin)
}

func (sim *Simulation) missingCRDs(state []kube.Source) (missing []kube.Source, _ error) {
	declared, err := program.DeclaredCRDs(sim.Hooks...)
	for _, definition := range declared {
		if !slices.ContainsFunc(state, func(s kube.Source) bool {
			return s.Object.GetKind() == kube.CRDKind && s.Object.GetName() == definition.GetName()
		}) {
			missing = append(missing, kube.Source{Object: definition, Location: "a hook's CRD"})
		}
	}
	return missing, err
}

func (sim *Simulation) loadOthers(files Files, stdin io.Reader) (err error) {
	sim.Remotes = map[string]kube.Objects{}
	for name, paths := range files.Remotes {
		sources, err := kube.ReadObjects(stdin, paths...)
		remote := kube.NewState(nil)
		if err := cmp.Or(err, remote.Load(sources)); err != nil {
			return err
		}
		sim.Remotes[name] = remote.Objects
	}
	if sim.Launch.Addon {
		sim.Values, err = kube.ReadValues(stdin, files.Values)
	}
	return err
}

// ReadStep reads the objects of a step. Call it after Load, in the order of the steps.
func (sim *Simulation) ReadStep(stdin io.Reader, path string) ([]kube.Object, error) {
	sources, err := kube.ReadObjects(stdin, path)
	if err != nil {
		return nil, err
	}
	if len(sources) == 0 {
		return nil, errors.New("it holds no objects")
	}
	return sim.State.Normalize(sources)
}
