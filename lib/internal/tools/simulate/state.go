package simulate

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/hookset/hookset/lib/internal/tools/crd"
	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/program"
	"github.com/hookset/hookset/lib/internal/tools/statefile"
)

// Files name the state that a Simulation starts from. Each may be statefile.Stdin.
type Files struct {
	State []string
	// Values, if set, means addon-operator.
	Values  string
	Remotes map[string][]string
}

// Load fills in a Simulation's state, with the CRDs that its Hooks bring. With an origin, that is the
// cluster instead. It reports whether the files of State hold any object.
func (sim *Simulation) Load(ctx context.Context, files Files, stdin io.Reader, origin memcluster.Origin) (hasObjects bool, _ error) {
	sim.Addon = files.Values != ""
	sources, err := statefile.Objects(stdin, files.State...)
	if err != nil {
		return false, err
	}
	var definitions []memcluster.Source
	if origin == nil {
		if definitions, err = sim.missingCRDs(ctx, sources); err != nil {
			return false, err
		}
	}
	sim.Cluster = memcluster.New(origin)
	if err := sim.Cluster.Load(append(definitions, sources...)); err != nil {
		return false, err
	}
	return len(sources) > 0, sim.loadOthers(files, stdin)
}

func (sim *Simulation) missingCRDs(ctx context.Context, state []memcluster.Source) (missing []memcluster.Source, _ error) {
	hooks, err := sim.Introduce(ctx, sim.Hooks...)
	if err != nil {
		return nil, err
	}
	declared, err := crd.Declared(program.Descriptions(hooks...))
	for _, definition := range declared {
		if !slices.ContainsFunc(state, func(s memcluster.Source) bool {
			return s.Object.GetKind() == crd.Kind && s.Object.GetName() == definition.GetName()
		}) {
			missing = append(missing, memcluster.Source{Object: definition, Location: "a hook's CRD"})
		}
	}
	return missing, err
}

func (sim *Simulation) loadOthers(files Files, stdin io.Reader) (err error) {
	sim.Remotes = map[string]*memcluster.Cluster{}
	for name, paths := range files.Remotes {
		if sim.Remotes[name], err = loadRemote(paths, stdin); err != nil {
			return err
		}
	}
	if sim.Addon {
		sim.Values, err = statefile.Values(stdin, files.Values)
	}
	return err
}

func loadRemote(paths []string, stdin io.Reader) (*memcluster.Cluster, error) {
	sources, err := statefile.Objects(stdin, paths...)
	if err != nil {
		return nil, err
	}
	cluster := memcluster.New(nil)
	return cluster, cluster.Load(sources)
}

// ReadStep reads the objects of a step. Call it after Load, in the order of the steps.
func (sim *Simulation) ReadStep(stdin io.Reader, path string) ([]memcluster.Object, error) {
	sources, err := statefile.Objects(stdin, path)
	if err != nil {
		return nil, err
	}
	if len(sources) == 0 {
		return nil, errors.New("it holds no objects")
	}
	return sim.Cluster.Admit(sources)
}
