# Sourced by the scripts beside it. Gets a real API server and bubblewrap, and builds the operators.
# hookctl fetches the same programs into the same folders; see lib/internal/tools/host.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# One setting for every build, so that they share Go's cache, and hooks are static as in the image.
export CGO_ENABLED=0
cache="${XDG_CACHE_HOME:-$HOME/.cache}/hookset"
mkdir -p "$cache"

# conda_install FOLDER PACKAGE...
conda_install() {
	local prefix="$cache/$1"
	shift
	if [[ ! -e "$prefix/.complete" ]]; then
		echo "Installing $* into $prefix" >&2
		rm -rf "$prefix"
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
		touch "$prefix/.complete"
	fi
}

# apt_install PROGRAM PACKAGE installs Debian's package if the program is missing. It needs root.
apt_install() {
	if ! command -v "$1" >/dev/null; then
		apt-get update --quiet >&2
		DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet "$2" >&2
	fi
}

# Turns on the test that builds the image.
enable_image_test() {
	apt_install buildah buildah
	export HOOKSET_TEST_IMAGE=1
}

if [[ -z "${KUBEBUILDER_ASSETS:-}" ]]; then
	if command -v micromamba >/dev/null; then
		conda_install kube-1.34.3 kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd
		KUBEBUILDER_ASSETS="$cache/kube-1.34.3/bin"
	else
		KUBEBUILDER_ASSETS=$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3 \
			use 1.34.x --bin-dir "$cache/envtest" --print path)
	fi
fi
export KUBEBUILDER_ASSETS

# Charts are tested with one version of Helm, and alerts with Prometheus. shell-operator's example scripts need the other two.
if command -v micromamba >/dev/null; then
	conda_install helm-4.2.0 kubernetes-helm=4.2.0
	PATH="$cache/helm-4.2.0/bin:$PATH"
	conda_install prometheus-2.34.0 prometheus=2.34.0
	PATH="$cache/prometheus-2.34.0/bin:$PATH"
	if [[ $OSTYPE == linux* ]] && ! command -v bwrap >/dev/null; then
		conda_install bubblewrap bubblewrap
		PATH="$PATH:$cache/bubblewrap/bin"
	fi
	if ! command -v jq >/dev/null; then
		conda_install jq-1.8.2 jq=1.8.2
		PATH="$PATH:$cache/jq-1.8.2/bin"
	fi
fi

echo "Building the operators (about 8 minutes the first time)" >&2
export HOOKSET_TEST_OPERATORS="$cache/operators"
go build -o "$HOOKSET_TEST_OPERATORS/" tool ./cmd/hookset-operator
go -C tests/operators build -o "$HOOKSET_TEST_OPERATORS/oldest/" tool ./judge
