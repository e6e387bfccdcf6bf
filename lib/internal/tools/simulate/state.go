package simulate

import (
	"errors"
	"io"

	"github.com/hookset/hookset/lib/internal/tools/memcluster"
	"github.com/hookset/hookset/lib/internal/tools/statefile"
)

// Files name the state that a Simulation starts from. Each may be statefile.Stdin.
type Files struct {
	State []string
	// Values, if set, means addon-operator.
	Values  string
	Remotes map[string][]string
}

// Load fills in a Simulation's state. With an origin, that is the cluster instead of State.
func (sim *Simulation) Load(files Files, stdin io.Reader, origin memcluster.Origin) (err error) {
	if sim.Cluster, err = loadCluster(files.State, stdin, origin); err != nil {
		return err
	}
	sim.Remotes = map[string]*memcluster.Cluster{}
	for name, paths := range files.Remotes {
		if sim.Remotes[name], err = loadCluster(paths, stdin, nil); err != nil {
			return err
		}
	}
	sim.Addon = files.Values != ""
	if sim.Addon {
		sim.Values, err = statefile.Values(stdin, files.Values)
	}
	return err
}

func loadCluster(paths []string, stdin io.Reader, origin memcluster.Origin) (*memcluster.Cluster, error) {
	sources, err := statefile.Objects(stdin, paths...)
	if err != nil {
		return nil, err
	}
	cluster := memcluster.New(origin)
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
