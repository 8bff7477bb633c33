name: kubekeel
version: ${PACKAGE_VERSION}
arch: ${ARCH}
section: admin
maintainer: The KubeKeel project
description: Builds Kubernetes clusters, and runs your own tasks, over SSH
homepage: https://github.com/kubekeel/kubekeel
license: Apache-2.0
contents:
- {src: dist/stage/kk, dst: /usr/bin/kk, file_info: {mode: 0755}}
- {src: dist/stage/completions/kk.bash, dst: /usr/share/bash-completion/completions/kk}
- {src: dist/stage/completions/kk.fish, dst: /usr/share/fish/vendor_completions.d/kk.fish}
- {src: dist/stage/completions/kk.zsh, dst: /usr/share/zsh/vendor-completions/_kk, packager: deb}
- {src: dist/stage/completions/kk.zsh, dst: /usr/share/zsh/site-functions/_kk, packager: rpm}
- {src: LICENSE, dst: /usr/share/doc/kubekeel/copyright}
