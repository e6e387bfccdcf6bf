package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
)

// Log returns the last lines of a container's log.
func (l *Live) Log(ctx context.Context, pod corev1.Pod, container string, lines int64) (io.ReadCloser, error) {
	return l.typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container, TailLines: &lines}).Stream(ctx)
}

// Exec runs a command in a container, as kubectl exec does. Its error has the command's stderr.
func (l *Live) Exec(ctx context.Context, pod corev1.Pod, container string, stdout io.Writer, command ...string) error {
	options := &corev1.PodExecOptions{Container: container, Command: command, Stdout: true, Stderr: true}
	address := l.typed.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("exec").Timeout(0).VersionedParams(options, scheme.ParameterCodec).URL()
	webSocket, err := remotecommand.NewWebSocketExecutor(l.unrestricted, http.MethodGet, address.String())
	if err != nil {
		return err
	}
	spdy, err := remotecommand.NewSPDYExecutor(l.unrestricted, http.MethodPost, address)
	if err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(webSocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	var stderr strings.Builder
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: stdout, Stderr: &stderr}); err != nil {
		return fmt.Errorf("%w%s", err, strings.TrimRight("\n"+stderr.String(), "\n"))
	}
	return nil
}
