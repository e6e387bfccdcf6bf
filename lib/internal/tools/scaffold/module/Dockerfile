ARG GO_IMAGE=golang:1.26.10
ARG OPERATOR_IMAGE=ghcr.io/flant/shell-operator:v1.20.2

# Cross-compiles on the builder's own platform, so no stage needs emulation.
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
# Static, since the operator's image is Alpine.
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w" -o /hooks/ ./hooks/...

FROM $OPERATOR_IMAGE
COPY --from=build /hooks /hooks
# The default place of this socket is writable only by root.
ENV DEBUG_UNIX_SOCKET=/tmp/debug.socket
USER 65532:65532
