package terminal

import (
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
)

const (
	// FrameTime paces a busy result. A change that follows a quiet spell is drawn at once.
	FrameTime = time.Second / 30
	// idleFrameTime fades the marks and follows the window's size.
	idleFrameTime = 200 * time.Millisecond
)

// Screen draws a LiveTable on a terminal. It leaves no mode set between frames,
// so the terminal is usable however the process ends.
type Screen struct {
	out     *os.File
	stop    chan struct{}
	changed chan struct{}
	drawer  sync.WaitGroup
	frame   string

	mu    sync.Mutex
	table LiveTable
}

// NewScreen starts drawing, until Close.
func NewScreen(out *os.File, title string) *Screen {
	screen := &Screen{
		out: out, stop: make(chan struct{}), changed: make(chan struct{}, 1),
		table: LiveTable{Title: title, Color: os.Getenv("NO_COLOR") == ""},
	}
	screen.table.Apply(pgreactive.Update{State: pgreactive.StateConnecting}, time.Now())
	screen.drawer.Go(screen.run)
	return screen
}

func (s *Screen) run() {
	defer s.draw()
	for {
		select {
		case <-s.changed:
			s.draw()
			time.Sleep(FrameTime)
		case <-time.After(idleFrameTime):
			s.draw()
		case <-s.stop:
			return
		}
	}
}

// Show takes an update for the next frame.
func (s *Screen) Show(update pgreactive.Update) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.table.Apply(update, time.Now())
	select {
	case s.changed <- struct{}{}:
	default: // a frame is due already
	}
	return nil
}

// Close draws the last frame, which stays on the terminal.
func (s *Screen) Close() {
	close(s.stop)
	s.drawer.Wait()
}

func (s *Screen) draw() {
	const home, noWrap, wrap, clearLine, clearBelow = "\x1b[H", "\x1b[?7l", "\x1b[?7h", "\x1b[2K", "\x1b[J"
	width, height, err := term.GetSize(int(s.out.Fd()))
	if err != nil || width == 0 {
		width, height = 80, 24
	}
	s.mu.Lock()
	lines := s.table.Render(width, height, time.Now())
	s.mu.Unlock()
	frame := home + noWrap + clearLine + strings.Join(lines, "\n"+clearLine) + "\n" + clearBelow + wrap
	if frame != s.frame {
		s.frame = frame
		_, _ = s.out.WriteString(frame) // a terminal that is gone sends SIGHUP
	}
}
