"""The code that protoc generates from the contract."""
