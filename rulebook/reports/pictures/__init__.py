"""Charts, trees and decision surfaces."""
