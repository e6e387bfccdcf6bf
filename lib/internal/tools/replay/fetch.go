package replay

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/hookset/hookset/lib/internal/core/protocol"
	"github.com/hookset/hookset/lib/internal/core/recording"
	"github.com/hookset/hookset/lib/internal/tools/install"
	"github.com/hookset/hookset/lib/internal/tools/kube"
)

// A Fetch copies the recordings from the pods of one installation into a folder.
type Fetch struct {
	Cluster *kube.Live
	// Namespace and Name choose the installation, if several record.
	Namespace, Name string
	Dir             string
}

// Run returns the files that it has written, as HOOK/FILE. With an error, those are the ones that it could get.
func (f Fetch) Run(ctx context.Context) (names []string, _ error) {
	deployment, err := f.choose(ctx)
	if err != nil {
		return nil, err
	}
	pods, err := install.PodsOf(ctx, f.Cluster, deployment)
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
	if len(pods) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("the Deployment %s/%s has no running pod", deployment.Namespace, deployment.Name))
	}
	// The stock image has tar, and that of hookset-operator has nothing else.
	command := []string{"tar", "-c", "-f", "-", "-C", recordDir(deployment), "."}
	if install.RunsHooksetOperator(deployment) {
		command = []string{install.OperatorPath, "recordings"}
	}
	for _, pod := range pods {
		archive, input := io.Pipe()
		go func() {
			input.CloseWithError(f.Cluster.Exec(ctx, pod, install.ContainerOf(deployment).Name, input, command...))
		}()
		unpacked, failure := f.unpack(archive)
		if failure == nil {
			_, failure = io.Copy(io.Discard, archive) // the command may fail after its last file
		}
		_ = archive.Close() // it only ends the command
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("pod %s: %w", pod.Name, failure))
		}
		names = append(names, unpacked...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

func recordDir(deployment appsv1.Deployment) string {
	return strings.TrimSpace(install.VariableOf(deployment, protocol.RecordDir))
}

func (f Fetch) choose(ctx context.Context) (appsv1.Deployment, error) {
	all, err := install.FindDeployments(ctx, f.Cluster, f.Namespace)
	if err != nil {
		return appsv1.Deployment{}, err
	}
	var names []string
	var chosen []appsv1.Deployment
	for _, deployment := range all {
		if f.Name == "" || deployment.Name == f.Name {
			names = append(names, deployment.Namespace+"/"+deployment.Name)
			if recordDir(deployment) != "" {
				chosen = append(chosen, deployment)
			}
		}
	}
	switch {
	case len(names) == 0:
		return appsv1.Deployment{}, fmt.Errorf("no installation has the name %s; hookctl status lists them", f.Name)
	case len(chosen) == 0:
		return appsv1.Deployment{}, fmt.Errorf("%s records nothing; give it the setting %s=/tmp/recordings", strings.Join(names, ", "), protocol.RecordDir)
	case len(chosen) > 1:
		return appsv1.Deployment{}, fmt.Errorf("choose one of %s, with --namespace and --name", strings.Join(names, ", "))
	}
	return chosen[0], nil
}

// unpack takes only what has a recording's path, since whoever controls the pod controls the archive.
func (f Fetch) unpack(archive io.Reader) (names []string, _ error) {
	for entries := tar.NewReader(archive); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return names, nil
		}
		if err != nil {
			return names, err
		}
		hook, file, _ := strings.Cut(path.Clean(header.Name), "/")
		if header.Typeflag != tar.TypeReg || hook == "" || strings.HasPrefix(hook, ".") || !recording.IsSavedName(file) {
			continue
		}
		if err := f.save(hook, file, entries); err != nil {
			return names, err
		}
		names = append(names, hook+"/"+file)
	}
}

// save leaves no part of a file if the connection breaks.
func (f Fetch) save(hook, file string, content io.Reader) error {
	const largest = 1 << 30
	text, err := io.ReadAll(io.LimitReader(content, largest+1))
	if len(text) > largest {
		err = errors.New(file + " is larger than the limit of 1 GiB")
	}
	if err := cmp.Or(err, os.MkdirAll(path.Join(f.Dir, hook), 0o700)); err != nil {
		return err
	}
	return os.WriteFile(path.Join(f.Dir, hook, file), text, 0o600)
}
