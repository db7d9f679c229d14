package config

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/textfile"
)

// Secret is a setting whose value follows the files that it reads with ${file:PATH}. The zero Secret is "".
type Secret struct {
	// text is the value, with each file's path in place of its content.
	text string
	// files is nil when it reads none. It is a function so that reflection, as in %#v and DeepEqual, stays out of what changes.
	files func() *secretFiles
}

// NewSecret returns a secret that never changes.
func NewSecret(text string) Secret { return Secret{text: text} }

// Value returns the value now. Ask for it at each use, and keep no copy.
func (s Secret) Value() string {
	if s.files == nil {
		return s.text
	}
	return s.files().value()
}

// Identity differs between secrets that are written differently, and stays the same when a file is rotated. It is secret too.
func (s Secret) Identity() string { return s.text }

// String keeps the value out of whatever prints the settings.
func (Secret) String() string { return "[secret]" }

// require has a rotation refused unless the new value passes check.
func (s Secret) require(check func(value string) error) {
	if s.files != nil {
		s.files().check = check
	}
}

// SecretChange is a file's rotation, or a failure to read one.
type SecretChange struct {
	Setting string
	// Value is the new value, unless there is an Err. The last good value then stays in use.
	Value string
	Err   error
}

// OnSecretChange sets the function that is told of each change, before the new value is used.
func (c *Config) OnSecretChange(observe func(SecretChange)) { c.secretObserver.Store(&observe) }

// rereadAfter is the age at which a file is read again, by the next use. Opening its
// path anew is what follows the symbolic link that Kubernetes swaps.
const rereadAfter = time.Second

// piece is a part of a setting's value: some text, or a file and what it last held.
type piece struct{ text, file string }

func joinPieces(pieces []piece) string {
	var text strings.Builder
	for _, p := range pieces {
		text.WriteString(p.text)
	}
	return text.String()
}

type secretFiles struct {
	setting  string
	pieces   []piece
	check    func(string) error
	observer *atomic.Pointer[func(SecretChange)]

	last atomic.Pointer[secretReading]
	// mu is held while the files are read. It guards failure, the text of the error that was last reported.
	mu      sync.Mutex
	failure string
}

type secretReading struct {
	value string
	at    time.Time
}

func (l *loader) newSecret(path string, pieces []piece) (s Secret) {
	files := &secretFiles{setting: path, pieces: pieces, observer: l.cfg.secretObserver}
	files.last.Store(&secretReading{joinPieces(pieces), time.Now()})
	for _, p := range pieces {
		if p.file == "" {
			s.text += p.text
		} else {
			s.text, s.files = s.text+"${file:"+p.file+"}", func() *secretFiles { return files }
		}
	}
	return s
}

func (f *secretFiles) value() string {
	last := f.last.Load()
	if time.Since(last.at) < rereadAfter {
		return last.value
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if newer := f.last.Load(); newer != last {
		return newer.value
	}
	value, err := f.read()
	if err != nil {
		if value = last.value; err.Error() != f.failure {
			f.failure = err.Error()
			f.tell(SecretChange{Setting: f.setting, Err: err})
		}
	} else if value != last.value || f.failure != "" {
		f.failure = ""
		f.tell(SecretChange{Setting: f.setting, Value: value})
	}
	f.last.Store(&secretReading{value, time.Now()})
	return value
}

func (f *secretFiles) read() (_ string, err error) {
	for i, p := range f.pieces {
		if p.file == "" {
			continue
		}
		if f.pieces[i].text, err = readSecretFile(p.file); err != nil {
			return "", err
		}
	}
	value := joinPieces(f.pieces)
	if f.check != nil {
		err = f.check(value)
	}
	return value, err
}

func (f *secretFiles) tell(change SecretChange) {
	if observe := f.observer.Load(); observe != nil {
		(*observe)(change)
	}
}

const maxSecretFile = 1 << 20

// SecretFileHint says what to do about a file that ${file:PATH} cannot use.
const SecretFileHint = "Check that the file exists, holds only the secret, and can be read by the gateway's user. A relative path starts at the settings' folder."

// readSecretFile returns a file's text, trimmed. An empty one is an error: it is mostly being written at that moment.
func readSecretFile(path string) (text string, err error) {
	if info, statErr := os.Stat(path); statErr == nil && (!info.Mode().IsRegular() || info.Size() > maxSecretFile) {
		err = errors.New("it is not a plain file of at most 1 MiB")
	} else if text, err = textfile.Read(path); err == nil && strings.TrimSpace(text) == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", problem.ShortPath(path), err)
	}
	return strings.TrimSpace(text), nil
}
