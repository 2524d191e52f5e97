#!/bin/bash
# Boots a Debian root folder with its own systemd as pid 1, in new namespaces with loopback only. Needs root.
#   boot.sh ROOT CGROUP FOLDER     FOLDER is there too, read-only and at the same path
set -eu
root=$1 group=$2 shared=$3

if [ $$ != 1 ]; then
  # These units would reach the kernel or the devices that the root folder shares with its host.
  for unit in apt-daily{,-upgrade}.timer {fstrim,e2scrub_all}.timer {console-getty,getty-static,getty@,modprobe@,e2scrub_reap}.service \
    dev-hugepages.mount proc-sys-fs-binfmt_misc.automount sys-fs-fuse-connections.mount sys-kernel-{config,debug,tracing}.mount \
    systemd-{binfmt,modules-load,pstore,random-seed,sysctl}.service; do
    ln -sf /dev/null "$root/etc/systemd/system/$unit"
  done
  echo $$ >"$group/cgroup.procs"
  # It ends with its caller, however that ends.
  exec setpriv --pdeathsig KILL \
    unshare --pid --fork --kill-child --mount --net --uts --ipc --cgroup --propagation private bash "$0" "$@"
fi

mount --bind "$root" "$root"
cd "$root"
echo box >etc/hostname
echo 127.0.0.1 localhost box >etc/hosts
mkdir -p ".$shared" && mount --bind -o ro "$shared" ".$shared"
mount -t proc proc proc && mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys && mount -t cgroup2 none sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs dev && mkdir dev/pts dev/shm
cp -a /dev/{null,zero,full,random,urandom,tty} dev/
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts && ln -s pts/ptmx dev/ptmx
mount -t tmpfs -o mode=755 tmpfs run
mkdir -p .old
pivot_root . .old
umount -l /.old
exec env -i container=other \
  setpriv --bounding-set -sys_module,-sys_time,-sys_boot,-sys_rawio,-syslog,-audit_control,-audit_read,-mac_admin /lib/systemd/systemd
