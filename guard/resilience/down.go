package resilience

// Down returns the services whose breaker is open. One whose trial is due is not among
// them, so that a planner that avoids the others still sends it a request to test it with.
func (g *Guard) Down() (names []string) {
	for _, s := range g.services {
		if s.core.breakers.isDown() || s.nonCore.breakers.isDown() {
			names = append(names, s.name)
		}
	}
	return names
}

func (bs *breakers) isDown() bool {
	if bs.open.Load() == 0 {
		return false
	}
	bs.mu.Lock()
	defer bs.mu.Unlock()
	return !bs.service.isClosed() && (bs.service.trial != nil || bs.service.circuit.RemainingDelay() > 0)
}
