package redistest

import (
	"bytes"
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/testserver"
)

// Primary is the name under which [StartSentinel] watches a server.
const Primary = "main"

// StartSentinel starts a Sentinel for the primary on a loopback port, and waits until it has found
// a replica. Only its timers differ from the defaults.
func StartSentinel(tb testing.TB, port string) *Server {
	s := Start(tb, fmt.Sprintf("sentinel monitor %[1]s 127.0.0.1 %[2]s 1\n"+
		"sentinel down-after-milliseconds %[1]s 1000\nsentinel failover-timeout %[1]s 2000", Primary, port), "--sentinel")
	// These decide how soon a primary that returns is demoted. Redis 6 cannot change them.
	_ = s.command("sentinel debug publish-period 250 info-period 500 ping-period 200")
	s.Await("sentinel replicas "+Primary, "master-link-status:ok")
	return s
}

// StartCluster starts a Cluster of n primaries, of which the first has every slot.
func StartCluster(tb testing.TB, n int) []*Server {
	version, err := exec.Command(program(tb), "--version").Output()
	require.NoError(tb, err)
	nodes := make([]*Server, n)
	for i := range nodes {
		config, bus := "cluster-enabled yes\ncluster-announce-ip 127.0.0.1\n", ""
		if !bytes.Contains(version, []byte(" v=6.")) { // whose bus is always 10,000 above its port
			bus = testserver.FreePort(tb)
			config += "cluster-port " + bus
		}
		if nodes[i] = Start(tb, config); i > 0 {
			nodes[0].Do("cluster meet 127.0.0.1 " + nodes[i].Port + " " + bus)
		}
	}
	require.NoError(tb, nodes[0].Client.ClusterAddSlotsRange(tb.Context(), 0, 16383).Err())
	for _, node := range nodes {
		node.Await("cluster info", "cluster_state:ok")
	}
	return nodes
}
