// +groupName=my-hook.example.com
// +versionName=v1

package main

//go:generate go test -run ^TestCRD$ -hooktest.update

// Website is a web server, which gets a Deployment and a Service of its own name.
// +kubebuilder:resource:path=websites,scope=Namespaced
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Image,type=string,JSONPath=.spec.image
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule=`self.metadata.name.matches("^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$")`,message="metadata.name must suit a Service"
type Website struct {
	Spec spec `json:"spec"`
}

type spec struct {
	// Image serves HTTP on port 80.
	// +kubebuilder:validation:Pattern=`^\S+$`
	Image string `json:"image"`
	// Leave replicas out to scale the Deployment by other means.
	// +kubebuilder:validation:Minimum=0
	Replicas *int32 `json:"replicas,omitempty"`
}
