// Package guest tests generators on a real Linux kernel whose clock steps, which is suspended, and
// which loses power. Each test boots its own binary as the init of a guest that qemu emulates, with
// no network card. The host's clock is never touched, and root is not needed.
//
// The tests are skipped unless SNOWGUID_GUEST_KERNEL names an amd64 kernel with NVMe and ext4 built
// in. On Debian they need the packages qemu-system-x86 and e2fsprogs, and the kernel of
// linux-image-cloud-amd64, which need not be installed:
//
//	apt-get download $(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ {print $2}')
//	dpkg -x linux-image-*.deb kernel
//	SNOWGUID_GUEST_KERNEL=$(echo $PWD/kernel/boot/vmlinuz-*) go test -v ./internal/integration/guest
package guest
