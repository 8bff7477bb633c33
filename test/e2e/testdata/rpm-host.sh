#!/bin/sh
# Makes a lab host pass for the distribution $1, with a repository in which site needs sitelib.
set -e
rm /etc/os-release
printf 'ID=%s\nVERSION_ID=9\n' "$1" >/etc/os-release
# Debian's rpm keeps its database in the user's home.
mkdir -p /etc/rpm /etc/yum.repos.d /etc/zypp/repos.d
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros.zz-site
rpm --initdb
cat >/tmp/site.spec <<SPEC
Name: site
Version: 1
Release: 1
Summary: A sample
License: Apache-2.0
BuildArch: noarch
Requires: sitelib
%description
%files
%package -n sitelib
Summary: What it needs
Provides: virtual-site
%description -n sitelib
%files -n sitelib
%package -n base
Summary: What the host came with
%description -n base
%files -n base
SPEC
rpmbuild --quiet -bb -D '_rpmdir /srv/repo' /tmp/site.spec
# zypper cannot read an empty database.
rpm -i /srv/repo/noarch/base-*.rpm
createrepo_c --quiet /srv/repo
printf '[site]\nname=site\nbaseurl=file:///srv/repo\nenabled=1\ngpgcheck=0\n' | tee /etc/yum.repos.d/site.repo >/etc/zypp/repos.d/site.repo
