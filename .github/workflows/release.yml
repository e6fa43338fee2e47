# A version's tag publishes the package and the page. Started by hand, this only builds and tests.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux-windows-and-page:
    runs-on: ubuntu-latest
    container: debian:12
    env:
      LANG: C.UTF-8
    steps:
      - name: Install what the actions need
        run: |
          apt-get update
          apt-get install --yes bzip2 ca-certificates git python3 python3-dev python3-venv
          git config --global --add safe.directory '*'
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # A test installs from this clone.
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: ./dev test-platforms
      - uses: actions/upload-artifact@v4
        with:
          name: dist-linux-windows
          path: dist
          if-no-files-found: error
      - uses: actions/upload-pages-artifact@v3
        with:
          path: build/web/site

  macos:
    runs-on: macos-latest
    strategy:
      matrix:
        processor: [arm64, x86_64]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: pypa/cibuildwheel@v3.1.4
        env:
          CIBW_ARCHS: ${{ matrix.processor }}
          CIBW_BUILD: cp310-* cp311-* cp312-*
          # Users have none of Homebrew's libraries.
          CIBW_ENVIRONMENT: >-
            MACOSX_DEPLOYMENT_TARGET=13.3
            CMAKE_ARGS="-DCMAKE_IGNORE_PREFIX_PATH=/opt/homebrew"
          CIBW_TEST_COMMAND: >-
            tensorferry convert {project}/examples/patches.pb -o command.onnx &&
            python -c "import tensorferry; tensorferry.convert('{project}/examples/patches.pb', 'module.onnx')" &&
            cmp command.onnx module.onnx
      - uses: actions/upload-artifact@v4
        with:
          name: dist-macos-${{ matrix.processor }}
          path: wheelhouse
          if-no-files-found: error

  publish-package:
    if: github.event_name == 'push'
    needs: [linux-windows-and-page, macos]
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - name: Check that the tag is the package's version
        run: test -f "dist/tensorferry-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: pypa/gh-action-pypi-publish@release/v1

  publish-page:
    needs: publish-package
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    permissions:
      id-token: write
      pages: write
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
