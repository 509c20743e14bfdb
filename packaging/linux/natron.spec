# The interpreter is built already, so nothing is stripped, compiled or searched for dependencies.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio

Name: natron
Version: %{agent_version}
Release: 1
Summary: Configuration management that runs Salt trees unchanged
License: Apache-2.0
AutoReqProv: no
Requires: glibc >= 2.28

%description
It carries its own Python. A master needs nats-server too.

%install
mkdir -p %{buildroot}/usr/lib
cp -a %{agent} %{buildroot}/usr/lib/natron

%post
/usr/lib/natron/install --restart

%preun
[ "$1" != 0 ] || /usr/lib/natron/install --remove

%files
%defattr(-, root, root, -)
/usr/lib/natron
