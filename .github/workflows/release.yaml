name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # Debian, since Ubuntu's chromium is only a snap. Privileged, since one test needs a mount namespace.
    container: { image: "rust:1.100-bookworm", options: --privileged }
    steps:
      - uses: actions/checkout@v7
      - uses: mamba-org/setup-micromamba@v3
      - run: rustup component add clippy rustfmt
      # It installs every program that the tests drive, and fails if one is missing.
      - run: .ci/run

  build:
    needs: test
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v7
      # One build, on Debian 12's glibc, gives the image, the .deb and the bare binary.
      - name: Build
        run: |
          docker build -f deploy/Dockerfile --target build -t builder .
          docker build -f deploy/Dockerfile -t robotgate .
          docker run --rm robotgate demo
          mkdir dist
          docker run --rm -v "$PWD/dist:/dist" -e ARCH builder sh -ec '
            deploy/deb/build
            cp target/*.deb /dist
            tar -czf "/dist/robotgate-linux-$ARCH.tar.gz" LICENSE -C /out/usr/bin robotgate'
      - uses: actions/upload-artifact@v7
        with: { name: "${{ matrix.arch }}", path: dist }
      - uses: docker/login-action@v4
        with: { registry: ghcr.io, username: "${{ github.actor }}", password: "${{ github.token }}" }
      - name: Push the image
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH"
          docker tag robotgate "$image"
          docker push "$image"

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: docker/login-action@v4
        with: { registry: ghcr.io, username: "${{ github.actor }}", password: "${{ github.token }}" }
      - name: Join the images under one tag
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker buildx imagetools create -t "$image" "$image-amd64" "$image-arm64"
      - uses: actions/download-artifact@v8
        with: { merge-multiple: true }
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum robotgate* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes robotgate* SHA256SUMS
