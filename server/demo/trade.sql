-- One second in the shop: an order comes in, a few move on, and the oldest leaves so that the table stays small.
INSERT INTO orders (customer_id, product_id, quantity, total)
SELECT customer.id, product.id, quantity, quantity * product.price
FROM (SELECT id FROM customers ORDER BY random() LIMIT 1) AS customer,
     (SELECT id, price FROM products ORDER BY random() LIMIT 1) AS product,
     (SELECT 1 + floor(random() * 5)::integer) AS chosen (quantity);

UPDATE orders
SET status = CASE
    WHEN status = 'pending' AND random() < 0.1 THEN 'cancelled'
    WHEN status = 'pending' THEN 'paid'
    WHEN status = 'paid' THEN 'shipped'
    ELSE 'delivered'
END
WHERE status IN ('pending', 'paid', 'shipped') AND random() < 0.15;

DELETE FROM orders WHERE id = (SELECT id FROM orders ORDER BY id DESC OFFSET 500 LIMIT 1);
