//go:build !amd64

package kernel

import "runtime"

// supported lists the paths that this CPU can run, best first.
func supported() []codePath {
	if runtime.GOARCH == "arm64" {
		return []codePath{pathNEON, pathGo}
	}
	return []codePath{pathGo}
}
