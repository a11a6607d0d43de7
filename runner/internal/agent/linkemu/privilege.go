package linkemu

import (
	"os"
	"os/exec"
)

// Way is one way to get the privilege that a link needs.
type Way struct {
	Name string
	// Command has not been started.
	Command *exec.Cmd
}

// User is whom a process that sudo started goes back to once its link is open.
type User struct {
	UID, GID int
	Groups   []int
}

// CurrentUser is the user of this process.
func CurrentUser() (User, error) {
	groups, err := os.Getgroups()
	return User{os.Geteuid(), os.Getegid(), groups}, err
}
