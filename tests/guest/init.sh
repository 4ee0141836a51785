#!/busybox sh
# shellcheck shell=dash
# The guest's first process. The emulator ends when it does, for whatever reason.
set -e
/busybox mkdir -p /bin /dev /host /changes /new
/busybox --install -s /bin
mount -t devtmpfs dev /dev
for module in /modules/*; do insmod "$module"; done

mount -t 9p -o ro,trans=virtio,cache=loose,msize=524288 host /host
mount -t tmpfs changes /changes
mkdir /changes/files /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/files,workdir=/changes/work root /new
mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -o bind /dev /new/dev
mkdir /dev/shm
ln -s /proc/self/fd /dev/fd
cp /job /new/job

ip link set lo up
# Both ends of each cable are here, so packets come from our own addresses, and only one end may answer for each.
echo 1 >/new/proc/sys/net/ipv4/conf/all/accept_local
echo 1 >/new/proc/sys/net/ipv4/conf/all/arp_ignore
hostname localhost

# cable DRIVER NETWORK
cable() {
  chroot /new /bin/sh -e <<SCRIPT
    export PATH=/usr/bin:/usr/sbin:/bin:/sbin
    ip link add $1-end0 mtu 4200 type veth peer name $1-end1 mtu 1500
    for end in 0 1; do
      ip address add $2.\$((end + 1))/24 dev $1-end\$end
      ip link set $1-end\$end up
      rdma link add $1\$end type $1 netdev $1-end\$end
    done
SCRIPT
}
cable rxe 192.0.2
cable siw 203.0.113

stty -F /dev/ttyS1 -opost
status=0
chroot /new /bin/bash -c 'ulimit -l unlimited -n 16384; bash /job' </dev/null >/dev/ttyS1 2>&1 || status=$?
stty -F /dev/ttyS1 -opost # Waits until the output has left.
echo $status >/dev/ttyS2
reboot -f
