# `make image` builds an equivalent image without Docker. With Docker:
#   docker buildx build --platform linux/amd64,linux/arm64 --build-arg VERSION=0.1.0 -t IMAGE --push .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETARCH
ARG VERSION=devel
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -tags grpcnotrace -trimpath \
    -ldflags "-s -w -X github.com/raykeeper/raykeeper/internal/version.Current=$VERSION" \
    -o /out/ ./cmd/raykeeper-operator ./cmd/raykeeper-server
# KubeRay's manifests start /manager, and those written for release 0.1.0 may start /raykeeper.
RUN ln -s raykeeper-operator /out/manager && ln -s raykeeper-operator /out/raykeeper

FROM scratch
COPY --from=build /out/ /
USER 65532:65532
ENTRYPOINT ["/raykeeper-operator"]
