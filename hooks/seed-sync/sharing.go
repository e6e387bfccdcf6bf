package main

import (
	"fmt"
	"maps"
	"slices"
)

// sharingWarning is "" unless the Seed's Secret also holds the kubeconfig of another Seed's cluster.
func (m *master) sharingWarning(s *seed) string {
	foreign := map[string]string{}
	for key, user := range m.keyUsers[s.secret.GetName()] {
		if key != s.key && user.cluster() != s.cluster() {
			foreign[key] = user.source.GetName()
		}
	}
	if len(foreign) == 0 {
		return ""
	}
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(foreign)) {
		keys = append(keys, fmt.Sprintf("key %q of Seed %s", key, foreign[key]))
	}
	return fmt.Sprintf("the Secret %s is copied whole, so this seed also gets the kubeconfig of another cluster: %s; give each Seed a Secret of its own",
		s.secret.GetName(), listSome(keys))
}
