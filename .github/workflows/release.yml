name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  release:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.10
          cache: false
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      # An image's name must be in lower case.
      - name: Build, and push the image
        run: .ci/release "$GITHUB_REF_NAME" "ghcr.io/${GITHUB_REPOSITORY,,}"
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
          # A version with a hyphen, such as v1.0.0-rc.1, must not become the latest release.
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" "dist/$GITHUB_REF_NAME"/* --verify-tag --generate-notes --prerelease="$PRERELEASE"
