package program

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// DeclaredCRDs returns the CRDs in the hooks' watches and conversions. A file with several gives only the watched kinds.
func DeclaredCRDs(hooks ...*Hook) (set kube.CRDs, _ error) {
	for _, h := range hooks {
		description := h.Description
		for _, watch := range h.Seen() {
			if watch.CRD == "" {
				continue
			}
			declared, err := crdOf(watch, description)
			if err != nil {
				return nil, fmt.Errorf("%s: the CRD of binding %q: %w", description.Name, watch.Binding, err)
			}
			if earlier := set.Of(watch.APIVersion, watch.Kind); earlier == nil {
				set = append(set, declared)
			} else if !reflect.DeepEqual(earlier, declared) {
				return nil, fmt.Errorf("%s: binding %q has another CRD for %s than an earlier binding", description.Name, watch.Binding, watch.Kind)
			}
		}
	}
	return set, nil
}

func crdOf(watch protocol.Watched, description protocol.Description) (kube.Object, error) {
	set, err := kube.ParseCRDs(watch.CRD)
	if err != nil {
		return nil, err
	}
	declared := set.Of(watch.APIVersion, watch.Kind)
	if declared == nil {
		return nil, fmt.Errorf("it does not define the kind %s in the group of %s", watch.Kind, watch.APIVersion)
	}
	versions := kube.KindsOfCRD(declared)
	at := slices.IndexFunc(versions, func(kind kube.Kind) bool { return kind.APIVersion() == watch.APIVersion })
	if at < 0 {
		return nil, fmt.Errorf("it does not serve %s", watch.APIVersion)
	}
	if watch.Resource != "" && watch.Resource != versions[at].Name {
		return nil, fmt.Errorf("its plural is not %s; give the hook the Resource %q", watch.Resource, versions[at].Name)
	}
	for _, need := range Needs(description) {
		if need.APIVersion != watch.APIVersion || need.Kind != watch.Kind {
			continue
		}
		if plural := versions[at].Name; need.AssumedKind().Name != plural {
			return nil, fmt.Errorf("RBAC would name another plural than it has; give the Watch the Resource %q", plural)
		}
		if need.Subresource == "status" && !versions[at].HasStatus {
			return nil, fmt.Errorf("the hook writes a status, so %s needs subresources: {status: {}}", watch.APIVersion)
		}
	}
	return declared, nil
}
