package engine

import (
	"io"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/statefile"
)

// Files name the state that a Simulation starts from. Each may be statefile.Stdin.
type Files struct {
	State []string
	// Values, if set, means addon-operator.
	Values string
	Seeds  map[string][]string
}

// Load fills in a Simulation's state. With an origin, that is the cluster instead of State.
func (sim *Simulation) Load(files Files, stdin io.Reader, origin memcluster.Origin) (err error) {
	load := func(paths []string, origin memcluster.Origin) (*memcluster.Cluster, error) {
		sources, err := statefile.Objects(stdin, paths...)
		if err != nil {
			return nil, err
		}
		cluster := memcluster.New(origin)
		return cluster, cluster.Load(sources)
	}
	if sim.Cluster, err = load(files.State, origin); err != nil {
		return err
	}
	sim.Seeds = map[string]*memcluster.Cluster{}
	for name, paths := range files.Seeds {
		if sim.Seeds[name], err = load(paths, nil); err != nil {
			return err
		}
	}
	if sim.Addon = files.Values != ""; sim.Addon {
		sim.Values, err = statefile.Values(stdin, files.Values)
	}
	return err
}
