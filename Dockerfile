ARG GO_IMAGE=golang:1.26.10
ARG OPERATOR_IMAGE=ghcr.io/flant/shell-operator:v1.20.2

# Cross-compiles on the builder's own platform, so no stage needs emulation.
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG TARGETARCH
ARG VERSION=dev
WORKDIR /src
COPY go.mod go.sum ./
COPY lib lib
COPY hooks hooks
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/hookset/hookset/lib/hook.version=$VERSION" -o /hooks/ ./hooks/...

# Only the binaries, from which to copy some into an operator image that you already have.
FROM scratch AS hooks
COPY --from=build /hooks /hooks

FROM $OPERATOR_IMAGE AS operator
COPY --from=build /hooks /hooks
# A watch on a kind that the cluster lacks blocks every hook, so those that need CRDs start out disabled.
ENV HOOKSET_DISABLE=cluster-api-control-plane,seed-sync
# The default place of this socket is writable only by root.
ENV DEBUG_UNIX_SOCKET=/tmp/debug.socket
USER 65532:65532
