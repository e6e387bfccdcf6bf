// Command websites does the job of the operator template as a controller-runtime controller: from its cache,
// and with eight workers. Its argument is a kubeconfig.
package main

import (
	"context"
	"log"
	"os"
	"slices"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// Website is that of the template.
type Website struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Image    string `json:"image"`
		Replicas int32  `json:"replicas"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions,omitempty"`
	} `json:"status"`
}

// DeepCopyObject makes it a runtime.Object.
func (w *Website) DeepCopyObject() runtime.Object {
	c := *w
	w.DeepCopyInto(&c.ObjectMeta)
	c.Status.Conditions = slices.Clone(w.Status.Conditions)
	return &c
}

// WebsiteList is what the cache lists.
type WebsiteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Website `json:"items"`
}

// DeepCopyObject makes it a runtime.Object.
func (l *WebsiteList) DeepCopyObject() runtime.Object {
	c := *l
	c.Items = make([]Website, len(l.Items))
	for i := range l.Items {
		c.Items[i] = *l.Items[i].DeepCopyObject().(*Website)
	}
	return &c
}

func main() {
	ctrl.SetLogger(logr.Discard())
	version := schema.GroupVersion{Group: "my-hook.example.com", Version: "v1"}
	scheme.Scheme.AddKnownTypes(version, &Website{}, &WebsiteList{})
	metav1.AddToGroupVersion(scheme.Scheme, version)
	config, err := clientcmd.BuildConfigFromFlags("", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	manager, err := ctrl.NewManager(config, ctrl.Options{Metrics: server.Options{BindAddress: "0"}})
	if err != nil {
		log.Fatal(err)
	}
	err = ctrl.NewControllerManagedBy(manager).For(&Website{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: 8}).Complete(reconciler{manager.GetClient()})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(manager.Start(context.Background()))
}

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	site := &Website{}
	if err := r.Get(ctx, request.NamespacedName, site); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	labels, name := map[string]string{"my-hook.example.com/website": site.Name}, metav1.ObjectMeta{Namespace: site.Namespace, Name: site.Name}
	deployment, service := &appsv1.Deployment{ObjectMeta: name}, &corev1.Service{ObjectMeta: name}
	_, err := ctrl.CreateOrUpdate(ctx, r, deployment, func() error {
		pod := &deployment.Spec.Template
		if len(pod.Spec.Containers) == 0 {
			pod.Spec.Containers = []corev1.Container{{Name: "web", Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 80}}}}
		}
		pod.Labels = labels
		pod.Spec.Containers[0].Image = site.Spec.Image
		deployment.Spec.Replicas = &site.Spec.Replicas
		deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
		return ctrl.SetControllerReference(site, deployment, r.Scheme())
	})
	if err != nil {
		return ctrl.Result{}, err
	}
	_, err = ctrl.CreateOrUpdate(ctx, r, service, func() error {
		service.Spec.Selector = labels
		service.Spec.Ports = []corev1.ServicePort{{Name: "http", Protocol: corev1.ProtocolTCP, Port: 80, TargetPort: intstr.FromString("http")}}
		return ctrl.SetControllerReference(site, service, r.Scheme())
	})
	if err != nil {
		return ctrl.Result{}, err
	}
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Reconciled", ObservedGeneration: site.Generation}
	if deployment.Status.ObservedGeneration < deployment.Generation || deployment.Status.AvailableReplicas < site.Spec.Replicas {
		ready.Status = metav1.ConditionFalse
		ready.Reason = "Progressing"
		ready.Message = "the Deployment waits for its controller"
	}
	if !meta.SetStatusCondition(&site.Status.Conditions, ready) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, r.Status().Update(ctx, site)
}
