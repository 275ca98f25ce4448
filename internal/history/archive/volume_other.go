//go:build !unix

package archive

import "errors"

func volumeSize(string) (int64, error) {
	return 0, errors.New("this system does not tell the size of a volume: use a bucket")
}
