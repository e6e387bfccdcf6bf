// Package fleet makes Nodes and CSINodes of the size that kubelets report, for tests at scale.
package fleet

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// CSITaint is the one that remove-csi-taints removes by default.
const CSITaint = "node.deckhouse.io/csi-not-bootstrapped"

// Name is the name of Node i.
func Name(i int) string { return fmt.Sprintf("worker-%05d", i) }

// UID is the uid that Node i has where no API server gives it one.
func UID(i int) string { return fmt.Sprintf("%08x-0000-4000-8000-000000000000", i) }

// Node is about 5 KB of JSON. A fresh one has no providerID and has the CSI taint.
func Node(i int, fresh bool) *unstructured.Unstructured {
	spec := fmt.Sprintf(`{"providerID":"openstack:///%s"}`, UID(i))
	if fresh {
		spec = `{"taints":[{"key":"` + CSITaint + `","effect":"NoSchedule"}]}`
	}
	var conditions, images []string
	for _, condition := range []string{"NetworkUnavailable", "MemoryPressure", "DiskPressure", "PIDPressure", "Ready"} {
		conditions = append(conditions, fmt.Sprintf(`{"type":%q,"status":"False","reason":"KubeletHasNo%[1]s","message":"kubelet reports no %[1]s",
			"lastHeartbeatTime":"2026-01-02T03:04:05Z","lastTransitionTime":"2026-01-01T00:00:00Z"}`, condition))
	}
	for image := range 15 {
		images = append(images, fmt.Sprintf(`{"names":["images.example.com/app-%d@sha256:%064x","images.example.com/app-%[1]d:v1.2.3"],"sizeBytes":123456789}`, image, i+image))
	}
	const resources = `{"cpu":"8","memory":"32Gi","pods":"110","ephemeral-storage":"100Gi"}`
	return parse(fmt.Sprintf(`{"apiVersion":"v1","kind":"Node","metadata":{"name":%q,"uid":%q,
		"labels":{"kubernetes.io/hostname":%[1]q,"kubernetes.io/os":"linux","kubernetes.io/arch":"amd64",
			"topology.kubernetes.io/zone":"zone-%[3]d","node.deckhouse.io/type":"Static","node.deckhouse.io/group":"worker"},
		"annotations":{"node.alpha.kubernetes.io/ttl":"0","volumes.kubernetes.io/controller-managed-attach-detach":"true"}},
		"spec":%s,"status":{"capacity":%s,"allocatable":%[5]s,"conditions":[%s],"images":[%s],
		"addresses":[{"type":"Hostname","address":%[1]q}],
		"nodeInfo":{"architecture":"amd64","bootID":%[2]q,"machineID":%[2]q,"systemUUID":%[2]q,"containerRuntimeVersion":"containerd://2.1.4",
			"kernelVersion":"6.8.0","kubeletVersion":"v1.34.3","kubeProxyVersion":"","operatingSystem":"linux","osImage":"Debian GNU/Linux 13"}}}`,
		Name(i), UID(i), i%3, spec, resources, strings.Join(conditions, ","), strings.Join(images, ",")))
}

// CSINode belongs to Node i, and lists one driver.
func CSINode(i int, nodeUID string) *unstructured.Unstructured {
	return parse(fmt.Sprintf(`{"apiVersion":"storage.k8s.io/v1","kind":"CSINode","metadata":{"name":%q,"uid":%q,
		"ownerReferences":[{"apiVersion":"v1","kind":"Node","name":%[1]q,"uid":%[3]q}]},
		"spec":{"drivers":[{"name":"cinder.csi.openstack.org","nodeID":%[3]q,"topologyKeys":["topology.kubernetes.io/zone"]}]}}`,
		Name(i), UID(1<<30+i), nodeUID))
}

func parse(document string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if err := json.Unmarshal([]byte(document), object); err != nil {
		panic(err)
	}
	return object
}
