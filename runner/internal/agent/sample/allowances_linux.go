package sample

import (
	"net"
	"strings"

	"github.com/safchain/ethtool"
)

// readAllowances asks every network device for the packets that AWS held back.
// It needs no privilege. A device that cannot be asked has no entry.
func readAllowances() map[allowance]int64 {
	devices, err := net.Interfaces()
	if err != nil {
		return nil
	}
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return nil
	}
	defer tool.Close()
	found := map[allowance]int64{}
	for _, device := range devices {
		if driver, _ := tool.DriverName(device.Name); driver != "ena" {
			continue
		}
		stats, _ := tool.Stats(device.Name)
		for name, value := range stats {
			if strings.HasSuffix(name, "_allowance_exceeded") {
				found[allowance{device.Name, name}] = int64(value)
			}
		}
	}
	return found
}
