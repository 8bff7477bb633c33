# shellcheck shell=sh
# The lab's hosts may not lower OOM scores, which KubeKey's config for containerd has no key for.
set -e
mkdir -p /etc/systemd/system/containerd.service.d
cat >/etc/systemd/system/containerd.service.d/lab.conf <<'UNIT'
[Service]
ExecStartPre=/bin/sh -c "test ! -e /etc/containerd/config.toml || grep -q restrict_oom /etc/containerd/config.toml || sed -i '/sandbox_image/a restrict_oom_score_adj = true' /etc/containerd/config.toml"
UNIT
